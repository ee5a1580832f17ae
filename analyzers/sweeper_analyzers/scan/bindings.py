"""The part of the walk that covers the simple statements that bind names: assignments and imports."""

from collections.abc import Sequence

import libcst as cst

from sweeper_analyzers.facts import Definition, DefKind, Flags, Write
from sweeper_analyzers.scan.expressions import ExpressionWalk, tag
from sweeper_analyzers.scan.layout import LineLayout
from sweeper_analyzers.scan.model import Access, DefinitionBuilder, ScopeKind, Stmt
from sweeper_analyzers.scan.syntax import dotted_name, is_blank_value, targets_of


class BindingWalk(ExpressionWalk):
    layout: LineLayout
    _context = 0
    """The traits that a definition gets from the statements around it."""

    def _define(self, name: str, kind: DefKind, statement: Stmt, flags: int = 0) -> int:
        flags |= self._context | (Flags.SHARES_LINE if statement.shares_line else 0)
        flags |= Flags.UNDER_MAIN_GUARD * self.in_main_guard
        end_line = self.layout.ends[self.line_index]
        definition = Definition(name, kind, self.scope.definition, statement.start_line, end_line, flags)
        self.builders.append(DefinitionBuilder(definition))
        return len(self.builders) - 1

    def _note_side_effect(self) -> None:
        """Note that a module or class body does something besides defining names."""
        if self.scope.kind is not ScopeKind.FUNCTION and not self.in_main_guard:
            self.builders[self.scope.definition].definition.flags |= Flags.HAS_SIDE_EFFECTS

    def _visit_type_parameters(self, node: cst.TypeParameters | None) -> None:
        if node is not None:
            self.enter(ScopeKind.TYPE_PARAMETERS)
            for parameter in node.params:
                self.bind(parameter.param.name, Access.STORE)
                for part in (getattr(parameter.param, "bound", None), parameter.default):
                    if part is not None:
                        self.type_expression(part)

    def _visit_assignment(self, node: cst.Assign | cst.AnnAssign, statement: Stmt) -> None:
        targets = targets_of(node)
        owner, is_local = self.owner, self.scope.kind is ScopeKind.FUNCTION
        self._emit(f"<Assign{len(targets)}")
        if is_local and len(targets) == 1 and type(targets[0]) is cst.Attribute and node.value:
            self._note_write(targets[0], node.value, statement)
        names = [] if is_local else _plain_names(targets)
        if names:
            self._define_variables(names, node.value, statement)
        elif not is_local:
            self._note_side_effect()
        for target in targets:
            self.target(target, Access.DEFINE if names else Access.STORE)
        is_alias = False
        if isinstance(node, cst.AnnAssign):
            self._emit("<annotation")
            self.type_expression(node.annotation.annotation)
            is_alias = dotted_name(node.annotation.annotation).endswith("TypeAlias")
        if node.value is not None:
            statement.value_token = len(self.tokens)
            (self.type_expression if is_alias else self.expression)(node.value)
            for target in targets:
                self._note_assigned(target, node.value)
        self.owner = owner

    def _define_variables(self, names: list[str], value: cst.BaseExpression | None, statement: Stmt) -> None:
        """The first owns the value. Names that one statement binds use each other, so they go together."""
        flags = Flags.BARE_ANNOTATION if value is None else 0
        indexes = [self._define(name, DefKind.VARIABLE, statement, flags) for name in names]
        self.owner = indexes[0]
        for name, index in zip(names, indexes, strict=True):
            self.scope.bind(name).append(index)
            self.builders[index].uses.update(indexes if index == self.owner else [self.owner])
        self.builders[self.owner].uses.remove(self.owner)
        if len(names) == 1 and isinstance(value, cst.Name | cst.Attribute):
            self.builders[self.owner].definition.target = dotted_name(value)

    def _note_write(self, target: cst.Attribute, value: cst.BaseExpression, statement: Stmt) -> None:
        """Record `thing.name = value` or `thing.name += value`."""
        if statement.shares_line:
            return
        is_on_self = type(target.value) is cst.Name and target.value.value == self.scope.self_name
        is_constant = is_blank_value(value) or type(value) is cst.SimpleString
        is_computed = not is_constant and type(value) is not cst.Name
        lines = statement.start_line, self.layout.ends[self.line_index]
        self.deferred.writes.append(
            Write(self.scope.definition, target.attr.value, *lines, is_constant, is_computed, is_on_self)
        )

    def _note_assigned(self, target: cst.CSTNode, value: cst.BaseExpression) -> None:
        """Record an assigned value, and whether it sets __all__ or alters a class."""
        self.note_value(target, value)
        if type(target) is cst.Attribute:
            names = (dotted_name(side) for side in (target, value))
            lends_method = type(value) is cst.Attribute and all(name[0].isupper() for name in names)
            self.builds_classes |= lends_method or target.attr.value in ("__class__", "__bases__")
        if type(target) is cst.Name and target.value == "__all__":
            self.deferred.exports.append(value)

    def _visit_augmented_assignment(self, node: cst.AugAssign, statement: Stmt) -> None:
        self._emit(tag(node.operator))
        # Adding anything but a number may change an object that other code holds too.
        is_count = type(node.value) is cst.Integer and self.scope.kind is ScopeKind.FUNCTION
        if is_count and type(node.target) is cst.Attribute:
            self._note_write(node.target, node.value, statement)
        self.target(node.target, Access.UPDATE)
        self.expression(node.value)
        self._note_assigned(node.target, node.value if self.scope.is_early else cst.Ellipsis())
        defined = self.scope.bound.get(dotted_name(node.target), ())
        if not defined or any(self.builders[index].definition.kind is DefKind.IMPORT for index in defined):
            self._note_side_effect()

    def _visit_type_alias(self, node: cst.TypeAlias, statement: Stmt) -> None:
        scope, owner = self.scope, self.owner
        self._emit("<TypeAlias")
        self.owner = self._define(node.name.value, DefKind.VARIABLE, statement)
        self.bind(node.name, Access.DEFINE).append(self.owner)
        self._visit_type_parameters(node.type_parameters)
        self.type_expression(node.value)
        self.scope, self.owner = scope, owner

    def _visit_import(self, node: cst.Import | cst.LazyImport, statement: Stmt) -> None:
        for alias in node.names:
            self._define_import(alias, "", statement, Flags.WHOLE_MODULE)

    def _visit_import_from(self, node: cst.ImportFrom | cst.LazyImportFrom, statement: Stmt) -> None:
        prefix = "." * len(node.relative) + (dotted_name(node.module) + "." if node.module else "")
        if isinstance(node.names, cst.ImportStar):
            self._emit(f"<import {prefix}*")
            self.builders[self._define("*", DefKind.IMPORT, statement)].definition.target = prefix + "*"
        else:
            for alias in node.names:
                self._define_import(alias, prefix, statement, 0)

    def _define_import(self, alias: cst.ImportAlias, prefix: str, statement: Stmt, flags: int) -> None:
        imported = dotted_name(alias.name)
        name: cst.CSTNode = alias.name if alias.asname is None else alias.asname.name
        while type(name) is cst.Attribute:
            name = name.value
        name = cst.ensure_type(name, cst.Name)
        if alias.asname is not None:
            flags |= Flags.ALIASED | (Flags.NOQA if name.value == imported else 0)
        index = self._define(name.value, DefKind.IMPORT, statement, flags)
        self.builders[index].definition.target = prefix + imported
        self._emit(f"<import {prefix}{imported}{' as' if alias.asname else ''}")
        self.bind(name, Access.DEFINE).append(index)

    def _visit_declaration(self, node: cst.Global | cst.Nonlocal, statement: Stmt) -> None:
        names = [item.name.value for item in node.names]
        declared = self.scope.declared_global if type(node) is cst.Global else self.scope.declared_nonlocal
        declared.update(names)
        self.tokens += (tag(node), *names)

    def _visit_delete(self, node: cst.Del, statement: Stmt) -> None:
        self._emit("<Del")
        self.target(node.target, Access.DELETE)
        if isinstance(node.target, cst.Attribute | cst.Subscript):
            self._note_side_effect()


def _plain_names(targets: Sequence[cst.BaseExpression]) -> list[str]:
    """The names that an assignment binds. Empty if it stores into an object, or unpacks in depth."""
    parts = [
        part
        for target in targets
        for part in ([e.value for e in target.elements] if isinstance(target, cst.Tuple) else [target])
    ]
    names = [part.value for part in parts if type(part) is cst.Name]
    return names if len(names) == len(parts) else []
