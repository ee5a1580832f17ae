"""Turns the names and strings that the walk met into each definition's uses."""

import re

from sweeper_analyzers.facts import MODULE_INDEX, DefKind, Flags, import_root
from sweeper_analyzers.mentions import IDENTIFIER, doctest_code, dotted_names
from sweeper_analyzers.scan.model import Access, DefinitionBuilder, Occurrence, Scope, ScopeKind
from sweeper_analyzers.scan.overwritten import mark_overwritten
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.syntax import string_value

_CHAIN = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)*")
_DOTTED = re.compile(r"[.:]*\w+(?:[.:]+\w+)*")
_PACKAGE_PREFIX = re.compile(r"(\w+(?:\.\w+)*)\.(?:%s|\{\w*\})?")
_PYTHON_FILE = re.compile(r"[\w./-]*/(\w+\.py)")
# An attribute, a call, a format field, a variable in a pandas query, an assignment to search a file for,
# a part of a URL, a name in a comparison, or a quoted name that is private or relative.
_CODE_IN_TEXT = re.compile(
    r"(?<=[\w)\]:][.:])[^\W\d]\w*|\b[^\W\d]\w*(?=\()|(?<=[{(|])[^\W\d]\w*(?=[})!:.])|(?<=@)[^\W\d]\w*"
    r"|\b_\w+(?= ?=|\\s)|(?<=/)_\w+(?=/|$)|\b[^\W\d]\w*(?= ?==)"
    r"""|(?:(?<=['"]\.)[^\W\d]|(?<=['"])_)\w+(?=\\?['"])"""
)
_QUOTED_PATH = re.compile(r"""['"=](\w+(?:\.\w+){2,})""")
_IMPORT_SOURCE = re.compile(r"\bfrom [\w.]+ import\b")
_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore)(.*)")
_LONGEST_CODE_STRING = 20_000


class References:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self.qualified_names: dict[str, int] = {}
        self.import_time_names: set[int] = set()
        self.assigned_names: set[int] = set()
        self.stored_attributes: set[str] = set()
        self.dotted_strings: set[str] = set()
        self.global_names: set[str] = set()
        self.unbound_names: set[str] = set()
        self._resolved: set[tuple[object, ...]] = set()
        for occurrence in walk.occurrences:
            self._resolve(occurrence)
        self._record_uses_in_text()
        mark_overwritten(walk)

    def _resolve(self, occurrence: Occurrence) -> None:
        """Record what one occurrence of a name uses or rebinds."""
        name, binder, access = occurrence.node.value, occurrence.binder, occurrence.access
        builders, attributes = self._walk.builders, occurrence.attributes
        builder = builders[occurrence.owner]
        if binder is None:
            self.global_names.add(name)
            self.unbound_names.add(name)
            builder.attributes.update(attributes)
            return
        definitions = binder.bound[name]
        if len(definitions) > 1:
            # Each use goes through all the bindings of its name, so a repeated use is skipped.
            use = (occurrence.scope, occurrence.owner, name, access, attributes, occurrence.starts_callee)
            if use in self._resolved:
                return
            self._resolved.add(use)
        if access == Access.DEFINE:
            if len(definitions) > 1 or binder is not occurrence.scope:
                self._mark_rebound(definitions)
            if binder is not occurrence.scope:
                # Bound for another scope by `global`: those who read it there are not ours to see.
                builders[MODULE_INDEX].uses.update(definitions or occurrence.scope.bound.get(name, ()))
            return
        if binder.kind is ScopeKind.MODULE:
            if access != Access.STORE:
                self.global_names.add(name)
        elif binder.kind is ScopeKind.CLASS and binder.parent is not None:
            # Until a class body has bound a name, reading it finds the module's.
            self.use(name, attributes, self._walk.module_scope, builder)
            self.use(name, attributes, binder.parent, builder)
        if definitions:
            if access == Access.STORE_ATTRIBUTE:
                self.stored_attributes.add(attributes[-1])
            if access != Access.READ and access != Access.STORE_ATTRIBUTE:
                self._mark_rebound(definitions, Flags.REASSIGNED)
            elif attributes or not occurrence.starts_callee:
                builders[definitions[0]].definition.flags |= Flags.ESCAPES
            for path in self._use_definitions(definitions, attributes, builder):
                if occurrence.scope.is_early:
                    self.import_time_names.add(path)
                if access == Access.STORE_ATTRIBUTE:
                    self.assigned_names.add(path)
        elif attributes:
            if name == binder.self_name and name not in binder.values:
                builder.own_attributes.add(attributes[0])
                attributes = attributes[1:]
            builder.attributes.update(attributes)

    def _mark_rebound(self, definitions: list[int], how: int = 0) -> None:
        for index in definitions:
            self._walk.builders[index].definition.flags |= Flags.REBOUND | how

    def _use_definitions(
        self, definitions: list[int], attributes: tuple[str, ...], builder: DefinitionBuilder
    ) -> list[int]:
        """Record a use of definitions, and return the indexes of the qualified names of any imports."""
        builder.uses.update(definitions)
        paths = []
        for index in definitions:
            definition = self._walk.builders[index].definition
            if definition.kind is DefKind.IMPORT:
                # Taking a module's __name__ or __dict__ is as good as holding the module.
                plain = attributes[:-1] if attributes[-1:] in (("__name__",), ("__dict__",)) else attributes
                path = ".".join((import_root(definition), *plain))
                paths.append(self.qualified_names.setdefault(path, len(self.qualified_names)))
            if attributes and definition.kind is DefKind.CLASS and len(definitions) == 1:
                builder.class_attributes.add(attributes[0])
                builder.attributes.update(attributes[1:])
            elif definition.kind is not DefKind.IMPORT or definition.flags & Flags.REBOUND:
                builder.attributes.update(attributes)
        builder.qualified_names.update(paths)
        return paths

    def use(self, name: str, attributes: tuple[str, ...], scope: Scope, builder: DefinitionBuilder) -> None:
        """Count a name that may or may not be read, such as one in a string."""
        binder = scope.resolve(name)
        if binder is None or binder.kind is ScopeKind.MODULE:
            self.global_names.add(name)
        if binder is not None:
            self._use_definitions(binder.bound[name], attributes, builder)

    def _use_code(self, code: str, scope: Scope, builder: DefinitionBuilder) -> None:
        for chain in _CHAIN.findall(code):
            name, *attributes = chain.split(".")
            self.use(name, tuple(attributes), scope, builder)
            self.use(name, tuple(attributes), self._walk.module_scope, builder)
            builder.attributes.update(attributes)

    def _record_uses_in_text(self) -> None:
        """Record the uses in quoted types, type comments, code strings, doctests and plain strings."""
        walk = self._walk
        module = walk.builders[MODULE_INDEX]
        for text, scope, owner in walk.deferred.quoted_types:
            self._use_code(text, scope, walk.builders[owner])
        for comment in walk.layout.comments.values():
            if match := _TYPE_COMMENT.search(comment):
                for scope in (walk.module_scope, *(f.scope for f in walk.functions if f.scope.bound)):
                    self._use_code(match[1], scope, module)
        for spot in walk.deferred.code_strings:
            if "(" in (code := string_value(spot.node) or ""):
                self._use_code(code, spot.scope, walk.builders[spot.owner])
        doctests = [text for text, _ in walk.deferred.strings if ">>> " in text]
        for text in walk.deferred.docstrings + doctests:
            code = doctest_code(text.replace("\\n", "\n"))
            self._use_code(_IMPORT_SOURCE.sub("", code), walk.module_scope, module)
            self._note_code(code, module)
        for text, owner in set(walk.deferred.strings):
            self._record_plain_string(text, walk.builders[owner])

    def _record_plain_string(self, text: str, builder: DefinitionBuilder) -> None:
        """Record the words and dotted names in a string that may refer to code."""
        if text.isidentifier():
            builder.words.add(text)
        elif _DOTTED.fullmatch(text):
            builder.words.update(IDENTIFIER.findall(text))
            self.dotted_strings.add(text.replace(":", "."))
        elif (match := _PACKAGE_PREFIX.fullmatch(text)) or (match := _PYTHON_FILE.fullmatch(text)):
            self.dotted_strings.add(match[1])
        elif "import " in text or "{%" in text or "{{" in text or ".. auto" in text:
            self._note_code(text.replace("\\n", "\n"), builder)
        elif len(text) < _LONGEST_CODE_STRING:
            builder.words.update(_CODE_IN_TEXT.findall(text))
            self.dotted_strings.update(_QUOTED_PATH.findall(text) if "\n" in text else ())

    def _note_code(self, code: str, builder: DefinitionBuilder) -> None:
        builder.words.update(IDENTIFIER.findall(code))
        names = dotted_names(code)
        self.dotted_strings.update(names)
        for name in names if "__main__" in code else ():
            self._use_code(name.removeprefix("__main__."), self._walk.module_scope, builder)
