"""Mistakes that a merge could make, applied to the code that it wrote.

Each mutation is given a node, and returns its replacement, or None if it does not fit that node.
"""

import ast
from copy import deepcopy

OTHER_OPERATOR = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Mod: ast.FloorDiv,
    ast.Gt: ast.GtE,
    ast.Lt: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.And: ast.Or,
}
BLOCKS = ast.Try | ast.With | ast.If | ast.For | ast.While


def operator(node, rng):
    if isinstance(node, ast.Compare) and type(node.ops[0]) in OTHER_OPERATOR:
        node.ops[0] = OTHER_OPERATOR[type(node.ops[0])]()
        return node
    if type(getattr(node, "op", None)) in OTHER_OPERATOR:
        node.op = OTHER_OPERATOR[type(node.op)]()
        return node
    return None


def literal(node, rng):
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return ast.Constant(rng.choice([node.value + 1, float(node.value)]))
    return None


def argument_order(node, rng):
    if isinstance(node, ast.Call | ast.arguments) and len(node.args) > 1:
        node.args.reverse()
        return node
    return None


def result_order(node, rng):
    if isinstance(node, ast.Tuple) and len(node.elts) > 1:
        node.elts.reverse()
        return node
    return None


def wrong_variable(node, rng):
    if isinstance(node, ast.Name) and node.id in ("price", "count", "width", "level", "total"):
        return ast.Name("count" if node.id == "price" else "price", node.ctx)
    return None


def negated_test(node, rng):
    if isinstance(node, ast.If | ast.IfExp):
        node.test = ast.UnaryOp(ast.Not(), node.test)
        return node
    return None


def dropped_statement(node, rng):
    return ast.Pass() if isinstance(node, ast.stmt) and not isinstance(node, ast.FunctionDef) else None


def repeated_statement(node, rng):
    return [node, deepcopy(node)] if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr) else None


def swapped_statements(node, rng):
    if isinstance(node, ast.stmt) and len(body := getattr(node, "body", ())) > 1:
        first = rng.randrange(len(body) - 1)
        body[first], body[first + 1] = body[first + 1], body[first]
        return node
    return None


def lost_result(node, rng):
    is_result = isinstance(node, ast.Return) or (isinstance(node, ast.Assign) and is_call(node.value))
    return ast.Expr(node.value) if is_result and node.value else None


def narrowed_block(node, rng):
    """The last statement leaves its `try`, `with`, `if` or loop."""
    if isinstance(node, BLOCKS):
        last = node.body.pop()
        node.body = node.body or [ast.Pass()]
        return [node, last]
    return None


def widened_block(node, rng):
    """A block takes in the statement before it or after it."""
    body = node.body if isinstance(node, ast.stmt) and hasattr(node, "body") else []
    places = [index for index, statement in enumerate(body[:-1]) if isinstance(statement, BLOCKS)]
    if not places:
        return None
    index = rng.choice(places)
    block = body[index]
    if index and rng.random() < 0.5:
        block.body.insert(0, body.pop(index - 1))
    else:
        block.body.append(body.pop(index + 1))
    return node


def lost_guard(node, rng):
    if isinstance(node, ast.Try | ast.With):
        return [*node.body, *getattr(node, "orelse", ()), *getattr(node, "finalbody", ())]
    return None


def swallowed_error(node, rng):
    if isinstance(node, ast.Assign | ast.Expr) and is_call(node.value):
        return ast.Try([node], [ast.ExceptHandler(ast.Name("ValueError"), None, [ast.Pass()])], [], [])
    return None


def default_for_argument(node, rng):
    """The calls leave out their last argument, and the helper has a default for it."""
    if not isinstance(node, ast.Module):
        return None
    for helper in node.body:
        if isinstance(helper, ast.FunctionDef) and helper.name.startswith("_") and helper.args.args:
            helper.args.defaults = [ast.Constant(rng.randint(1, 3))]
            for call in ast.walk(node):
                if isinstance(call, ast.Call) and ast.unparse(call.func) == helper.name:
                    del call.args[len(helper.args.args) - 1 :]
            return node
    return None


def other_default(node, rng):
    if isinstance(node, ast.arguments) and node.defaults:
        node.defaults[0] = ast.Constant(7)
        return node
    return None


def shared_list(node, rng):
    """A list that each call made for itself becomes a default, which all calls share."""
    for statement in node.body if isinstance(node, ast.FunctionDef) else ():
        if isinstance(statement, ast.Assign) and isinstance(statement.value, ast.List):
            node.body.remove(statement)
            node.args.kwonlyargs.append(ast.arg(statement.targets[0].id))
            node.args.kw_defaults.append(statement.value)
            return node
    return None


def shared_variable(node, rng):
    """A local variable becomes a global one."""
    if not isinstance(node, ast.FunctionDef):
        return None
    names = [name for name in ast.walk(node) if isinstance(name, ast.Name)]
    stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    if local := sorted(stored - {parameter.arg for parameter in node.args.args}):
        node.body.insert(0, ast.Global([rng.choice(local)]))
        return node
    return None


def cached_helper(node, rng):
    if not isinstance(node, ast.Module):
        return None
    for helper in node.body:
        if isinstance(helper, ast.FunctionDef) and helper.name.startswith("_"):
            helper.decorator_list.append(ast.Name("cache"))
            node.body.insert(0, ast.parse("from functools import cache").body[0])
            return node
    return None


MUTATIONS = [
    operator,
    literal,
    argument_order,
    result_order,
    wrong_variable,
    negated_test,
    dropped_statement,
    repeated_statement,
    swapped_statements,
    lost_result,
    narrowed_block,
    widened_block,
    lost_guard,
    swallowed_error,
    default_for_argument,
    other_default,
    shared_list,
    shared_variable,
    cached_helper,
]


def is_call(node):
    return isinstance(node, ast.Call | ast.Await | ast.YieldFrom)


class Replace(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def methods_of(tree):
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
    return {
        (holder.name, member.name): member
        for holder in classes
        for member in holder.body
        if isinstance(member, ast.FunctionDef)
    }


def mutated(before, merged, mutation, rng):
    """Return `merged` with one mistake in a helper or in a line that `before` lacks, or None if none fits."""
    tree = ast.parse(merged)
    old_lines = set(before.splitlines())
    new_lines = {number for number, line in enumerate(merged.splitlines(), 1) if line not in old_lines}
    written = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and node.lineno in new_lines]
    old_methods = methods_of(ast.parse(before))
    written += (method for name, method in methods_of(tree).items() if name not in old_methods)
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, BLOCKS) and any(statement in written for statement in node.body)
    ]
    nodes = list(dict.fromkeys([tree, *around, *(node for top in written for node in ast.walk(top))]))
    rng.shuffle(nodes)
    for node in nodes:
        if replacement := mutation(node, rng):
            code = ast.unparse(ast.fix_missing_locations(Replace(node, replacement).visit(tree))) + "\n"
            try:
                compile(code, "mutant", "exec")
            except SyntaxError:
                return None
            return code
    return None
