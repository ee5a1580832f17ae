"""Names for helpers and their parameters, taken from what the code already says of itself."""

import keyword
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import libcst as cst

from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.duplicates.words import shared_start, words_of
from sweeper_analyzers.facts import BUILTINS, Form, is_special
from sweeper_analyzers.scan.model import Access
from sweeper_analyzers.scan.syntax import descendants, dotted_name, string_value

_VERBS = frozenset(
    "add adjust append apply assign bind build calculate call cancel check clean clear close collect"
    " combine compare compute configure construct convert copy count create decode delete destroy"
    " determine draw dump emit encode ensure eval evaluate expand extract fetch fill filter find finish"
    " fix flatten flush format generate get handle has init initialize insert is join load log look make"
    " manage map mark match merge move normalize open parse pick pop populate prepare print process push"
    " raise read record redraw refresh register remove render replace report reset resolve restore"
    " retrieve run save scan select send set setup show skip sort split start stop store strip transform"
    " translate update validate verify visit write".split()
)
_FILLERS = frozenset("a an the our its their this that these those all any some".split())
_CLAUSE_OPENERS = frozenset("if so since because when which where as by using unless before after".split())
_LINKS = frozenset("and or of to for in on at from with into up out is are be it not".split())
_VAGUE = frozenset(
    "self cls tmp temp res result results ret retval rv out val var obj new old arg args kwargs idx ind"
    " foo other flag".split()
)
_PLAIN_CALLS = frozenset("append extend add update get pop write format join debug info items".split())
_MUTATORS = frozenset("append extend add update insert remove clear setdefault write".split())
_BYSTANDING = re.compile(
    r"log(ger|ging)?\.|verbose|debug|assert|check|validate|raise_for|\.(sort|reverse|pop)$"
)
_ARITHMETIC = frozenset("<Subtract <Multiply <Divide <FloorDivide <Power".split())
_ARGUMENT_NAMES = {
    **dict.fromkeys(("join", "split", "rsplit", "partition", "rpartition"), "separator"),
    **dict.fromkeys(("startswith", "removeprefix"), "prefix"),
    **dict.fromkeys(("endswith", "removesuffix"), "suffix"),
    **dict.fromkeys(("get", "pop", "setdefault"), "key"),
    **dict.fromkeys(("getattr", "setattr", "hasattr"), "attribute"),
    **dict.fromkeys(("compile", "search", "match", "fullmatch", "findall", "sub"), "pattern"),
    **dict.fromkeys(("print", "debug", "info", "warning", "error", "exception", "fail"), "message"),
    **dict.fromkeys(("getenv", "get_secret"), "variable"),
    **dict.fromkeys(("ljust", "rjust", "center", "zfill"), "width"),
    **dict.fromkeys(("encode", "decode"), "encoding"),
    **dict.fromkeys(("strip", "lstrip", "rstrip"), "characters"),
    "format": "template",
    "write": "text",
    "range": "count",
    "sleep": "delay",
    "strftime": "layout",
}
# Tools read these arguments from the source, or they must be literals to mean anything.
_NEEDS_LITERAL = re.compile(
    r"_+|_l|N_|\w*gettext\w*|tr|translate|cast|TypeVar|NewType|Literal|RawSQL|execute"
)
_LONGEST_NAME = 44
_FEWEST_VAGUELY_NAMED = 7


def helper_names(
    runs: Sequence[Run], inputs: Sequence[str], outputs: Sequence[str], spellings: Sequence[Mapping[str, str]]
) -> Iterator[str]:
    """Best first. There may be none, for code that does not say what it does."""
    template = runs[0]
    by_function = list(_from_functions(runs))
    # A word that only one site uses for a variable would misname the helper at the others.
    agreed = {
        name: [word for word in words_of(name) if all(word in words_of(each[name]) for each in spellings)]
        for name in spellings[0]
    }
    disputed = {word for name, words in agreed.items() for word in words_of(name) if word not in words}
    by_effect = (words for words in _from_effects(template, inputs) if disputed.isdisjoint(words[1:]))
    is_pure = not _changes_others(template, inputs, outputs)
    may_prepare = not is_pure and len(outputs) < 3 and "print" not in template.free_names
    ideas = [
        *(by_function if template.is_whole else ()),
        *(words for run in runs if (words := _from_comment(run))),
        *(_from_results(template, inputs, outputs, agreed) if is_pure else ()),
        *(by_function if all(run.ends_function for run in runs) and "<Return" in template.tokens else ()),
        *(() if outputs else by_effect),
        *(
            ["prepare", *agreed[name]]
            for name in outputs[-1:]
            if may_prepare and _is_telling("_".join(agreed[name]))
        ),
        *(() if disputed else _from_subject(template, inputs, agreed)),
    ]
    names = ("_" + "_".join(words) for words in ideas)
    return (name for name in dict.fromkeys(names) if len(name) <= _LONGEST_NAME and name.isidentifier())


def _from_functions(runs: Sequence[Run]) -> Iterator[list[str]]:
    names = list(dict.fromkeys(run.definition.name for run in runs))
    words = [words_of(name) for name in names]
    if len(names) == 1:
        if not is_special(names[0]) and (runs[0].is_whole or len(words[0]) > 1):
            yield words[0]
        if runs[0].is_whole:
            yield ["initialize"] if names[0] == "__init__" else [*words[0], "impl"]
        return
    head = shared_start(words)
    tail = (shared_start([each[len(head) :][::-1] for each in words]))[::-1]
    common = _trimmed([*head, *tail])
    middles = [each[len(head) : len(each) - len(tail)] for each in words]
    if len(common) > 1 and not _VERBS.isdisjoint(common):
        yield common
    if len(middles) == 2 and all(middles) and (common or runs[0].is_whole):
        yield [*head, *middles[0], "or", *middles[1], *tail]
    if common and common[0] not in _VERBS | _LINKS and "<Return" in runs[0].tokens and not _acts(runs[0]):
        yield ["get", *common]
    if len(common) > 1:
        yield common


def _from_subject(run: Run, inputs: Sequence[str], agreed: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """The last resort, for a long run that works on one thing: it says little, and nothing untrue."""
    subjects = [agreed[name] for name in inputs if _is_telling("_".join(agreed[name]))]
    if len(subjects) == 1 and len(run.flattened()) >= _FEWEST_VAGUELY_NAMED:
        yield ["process", *subjects[0]]


def _from_comment(run: Run) -> list[str]:
    """A comment that heads the run and no part of it, such as "# Load the config"."""
    comments, first = run.walk.layout.comments, run.statements[0].start_line
    heads_part = any(each.start_line - 1 in comments for each in run.statements[1:])
    if run.is_whole or heads_part or first - 1 not in comments or first - 2 in comments:
        return []
    if not run.source.lines[run.first_line - 2].lstrip().startswith("#"):
        return []
    words = []
    for word in words_of(re.split(r"[,.;:(]| - ", comments[first - 1])[0].replace("'s", "")):
        if word in _CLAUSE_OPENERS:
            break
        words += [] if word in _FILLERS else [word]
    words = _trimmed(words)
    return words if 2 <= len(words) <= 5 and words[0] in _VERBS else []


def _from_results(
    run: Run, inputs: Sequence[str], outputs: Sequence[str], agreed: Mapping[str, list[str]]
) -> Iterator[list[str]]:
    last = run.statements[-1].node
    if isinstance(last, cst.Return) and isinstance(last.value, cst.Name):
        outputs = [last.value.value]
    if not (telling := [agreed[name] for name in outputs if _is_telling("_".join(agreed.get(name, ())))]):
        return
    if set(outputs) <= set(inputs) and not isinstance(last, cst.Return):
        verbs = ["update", "adjust"]
    elif sum(token in _ARITHMETIC for token in run.tokens) > 1:
        verbs = ["compute", "get"]
    else:
        verbs = (
            ["build", "get"]
            if {".append", ".extend", ".add", "<Dict"} & set(run.tokens)
            else ["get", "resolve"]
        )
    for verb in verbs:
        if len(telling) > 1 and len(head := _trimmed(shared_start(telling))) > 1:
            yield [verb, *head]
        if len(telling) > 1:
            yield [verb, *(word for each in telling[:-1] for word in each), "and", *telling[-1]]
        yield telling[-1] if telling[-1][0] in ("is", "has", "should") else [verb, *telling[-1]]


def _changes_others(run: Run, inputs: Sequence[str], outputs: Sequence[str]) -> bool:
    """Whether it acts, or alters what it is given, so that a name for its results tells half the story."""
    given = set(inputs).difference(outputs)
    tokens = run.walk.tokens
    return _acts(run) or any(
        each.access == Access.STORE_ATTRIBUTE
        or (each.attributes and each.attributes[-1] in _MUTATORS)
        or (
            tokens[each.token - 1] == "<Subscript"
            and tokens[each.token - 2] in ("<Assign1", "<AddAssign", "<Del")
        )
        for each in run.occurrences
        if each.node.value in given
    )


def _acts(run: Run) -> bool:
    """Whether it makes a call for the call's effect, other than to log, to check, or to fill a container."""
    values = (each.node.value for each in run.flattened() if isinstance(each.node, cst.Expr))
    calls = (value.expression if isinstance(value, cst.Await) else value for value in values)
    callees = (dotted_name(call.func) for call in calls if isinstance(call, cst.Call))
    return not all(each.rpartition(".")[2] in _MUTATORS or _BYSTANDING.search(each) for each in callees)


def _from_effects(run: Run, inputs: Sequence[str]) -> Iterator[list[str]]:
    stored = [each for each in run.occurrences if each.access == Access.STORE_ATTRIBUTE]
    statements = [each.node for each in run.flattened() if not each.suites]
    calls = [
        dotted_name(node.value.func).split(".")
        for node in statements
        if isinstance(node, cst.Expr | cst.Return) and isinstance(node.value, cst.Call)
    ]
    changed = [
        dotted_name(target.target.value).rpartition(".")[2]
        for node in statements
        if isinstance(node, cst.Assign)
        for target in node.targets
        if isinstance(target.target, cst.Subscript)
    ]
    changed += (call[-2] for call in calls if len(call) > 1 and call[-1] in _PLAIN_CALLS - {"debug", "info"})
    changed += (each.node.value for each in stored)
    if "<Raise" in run.tokens and not calls and not changed and {"<Return", "<Del"}.isdisjoint(run.tokens):
        tested = [
            each.attributes[0] if each.node.value == "self" and each.attributes else each.node.value
            for each in run.occurrences
            if each.node.value in inputs
        ]
        for name, _ in Counter(filter(_is_telling, tested)).most_common(1):
            yield from (["check", *words_of(name)], ["validate", *words_of(name)])
        if set(inputs) <= set(run.function.scope.parameters):
            yield ["check", "arguments"]
        return
    if "<Return" in run.tokens and isinstance(last := statements[-1], cst.Return) and last.value is not None:
        made = (_last_name(node.func) for node in descendants(last.value) if isinstance(node, cst.Call))
        if len(classes := {name for name in made if name[:1].isupper()}) == 1 and not _acts(run):
            yield ["build", *words_of(classes.pop())]
        return
    fields = list(dict.fromkeys(each.attributes[-1] for each in stored if each.node.value in ("self", "cls")))
    if 0 < len(fields) <= 2 and all(map(_is_telling, fields)) and len(stored) >= len(calls):
        yield ["set", *words_of("_and_".join(fields))]
    if len(fields) > 2 and (shared := (shared_start([words_of(field) for field in fields]))):
        yield ["set", *shared, "fields"]
    outer = [name for name in changed if _is_telling(name) and (name in inputs or f".{name}" in run.tokens)]
    for name, count in Counter(outer).most_common(1):
        if 2 * count >= len(calls):
            yield ["update", *words_of(name)]
    callee = calls[-1][-1] if calls and len({call[-1] for call in calls}) <= 2 else ""
    if len(words := words_of(callee)) > 1 and words[0] in _VERBS:
        yield words
        if len(calls) > 1 and not callee.endswith("s"):
            yield [*words[:-1], f"{words[-1]}s"]


def _is_telling(name: str) -> bool:
    return (
        len(name.strip("_0123456789")) > 2 and name.strip("_").lower() not in _VAGUE and bool(words_of(name))
    )


def _trimmed(words: list[str]) -> list[str]:
    while words and words[-1] in _LINKS:
        words = words[:-1]
    return words


def parameter_names(run: Run, literal: cst.BaseExpression) -> list[str] | None:
    """What a literal's surroundings call it. None for one that has to stay a literal."""
    chain: list[cst.CSTNode] = [literal]
    parents = {
        id(child): node for s in run.statements for node in descendants(s.node) for child in node.children
    }
    while id(chain[-1]) in parents:
        chain.append(parents[id(chain[-1])])
    for node in chain:
        if isinstance(node, cst.Annotation) or (
            isinstance(node, cst.Call) and _NEEDS_LITERAL.fullmatch(dotted_name(node.func).rpartition(".")[2])
        ):
            return None
    if isinstance(chain[1], cst.UnaryOperation):
        del chain[0]
    described = (*_declared_names(run, chain[1:3]), *_describe(*chain[:3]))
    ideas = ("_".join(words_of(idea)) for idea in described if idea)
    return [
        name for name in ideas if name.isidentifier() and not keyword.iskeyword(name) and name not in BUILTINS
    ]


def _declared_names(run: Run, holders: Sequence[cst.CSTNode]) -> Iterator[str]:
    """The parameter that a positional argument fills, where the file defines just one thing of that name."""
    if len(holders) < 2 or not isinstance(call := holders[1], cst.Call):
        return
    positional = list(takewhile(lambda each: not each.keyword and not each.star, call.args))
    position = next((index for index, each in enumerate(positional) if each is holders[0]), None)
    facts, callee = run.source.facts, dotted_name(call.func).removeprefix("self.")
    found = [index for index, each in enumerate(facts.definitions) if each.name == callee]
    if len(found) == 1 and facts.definitions[found[0]].form is Form.CLASS:
        found = facts.find(f"{facts.symbol(found[0])}.__init__")
    if position is not None and len(found) == 1:
        names = (each.partition("=")[0] for each in facts.definitions[found[0]].signature.split("\0"))
        declared = [name for name in names if name not in ("self", "cls", "/")]
        if "*" not in "".join(declared[: position + 1]):
            yield from filter(_is_telling, declared[position : position + 1])


def _describe(literal: cst.CSTNode, parent: cst.CSTNode, holder: cst.CSTNode | None = None) -> Iterator[str]:
    if isinstance(parent, cst.Arg) and isinstance(holder, cst.Call):
        callee = _last_name(holder.func)
        position = [argument is parent for argument in holder.args].index(True)
        if parent.keyword is not None:
            yield from (parent.keyword.value, f"{callee}_{parent.keyword.value}")
        elif callee.endswith(("Error", "Exception", "Warning")):
            yield from ("message", "error_message")
        elif position == (1 if callee.endswith("attr") else 0):
            yield _ARGUMENT_NAMES.get(callee, "")
            yield "_".join(words[1:]) if (words := words_of(callee)) and words[0] in _VERBS else ""
        elif callee in ("get", "getattr", "pop"):
            yield "default"
        elif position == 1 and (label := string_value(holder.args[0].value)):
            yield label
    elif isinstance(parent, cst.Attribute):
        yield _ARGUMENT_NAMES.get(parent.attr.value, "")
    elif isinstance(parent, cst.DictElement):
        yield "key" if parent.key is literal else string_value(parent.key) or ""
    elif isinstance(parent, cst.Assign):
        target = parent.targets[0].target
        yield from (_last_name(target), f"default_{_last_name(target)}" * bool(_last_name(target)))
    elif isinstance(parent, cst.Index):
        yield "key" if isinstance(literal, cst.BaseString) else "index"
    elif isinstance(parent, cst.Slice):
        yield "start" if parent.lower is literal else "limit" if parent.upper is literal else "step"
    elif isinstance(parent, cst.ComparisonTarget) and isinstance(holder, cst.Comparison):
        subject = _last_name(holder.left) if _is_telling(_last_name(holder.left)) else ""
        if isinstance(parent.operator, cst.Equal | cst.NotEqual):
            yield f"expected_{subject}" if subject else "expected"
        elif isinstance(literal, cst.BaseNumber):
            yield from ("limit", f"{subject}_limit")
    elif isinstance(parent, cst.Comparison) and isinstance(
        parent.comparisons[0].operator, cst.In | cst.NotIn
    ):
        yield "key"
    elif isinstance(parent, cst.BinaryOperation):
        if isinstance(parent.operator, cst.Modulo) and isinstance(literal, cst.BaseString):
            yield "template" if parent.left is literal else ""
        elif isinstance(parent.operator, cst.Add) and isinstance(literal, cst.BaseString):
            yield "prefix" if parent.left is literal else "suffix"
        elif isinstance(parent.operator, cst.Multiply | cst.Divide | cst.FloorDivide):
            yield "factor" if isinstance(parent.operator, cst.Multiply) else "divisor"
    elif isinstance(parent, cst.Return):
        yield "fallback"


def _last_name(node: cst.CSTNode) -> str:
    if isinstance(node, cst.Subscript) and isinstance(index := node.slice[0].slice, cst.Index):
        return string_value(index.value) or ""
    return dotted_name(node).rpartition(".")[2].strip("?")
