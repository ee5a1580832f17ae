"""The edits of one job, gathered so that each file is rewritten once."""

import re
from collections.abc import Iterable, Mapping, Sequence

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.duplicates.fix_spec import Destination
from sweeper_analyzers.facts import MODULE_INDEX, Definition, DefKind
from sweeper_analyzers.rewriting.deletion import Deletion
from sweeper_analyzers.rewriting.import_block import add_imports
from sweeper_analyzers.rewriting.insertion import (
    insert_above,
    insert_below,
    outermost,
    overwrite,
)
from sweeper_analyzers.rewriting.line_breaks import rejoined
from sweeper_analyzers.rewriting.source import Source, TextEdit
from sweeper_analyzers.scan.layout import read_layout
from sweeper_analyzers.style import Style


class EditSet:
    def __init__(self, sources: Mapping[str, Source], style: Style) -> None:
        self._sources = sources
        self._style = style
        self._renamed: dict[str, tuple[str, str]] = {}
        self._edits: dict[str, list[TextEdit]] = {}
        self._imports: dict[str, list[tuple[str, str]]] = {}
        self._deleted: dict[str, list[tuple[int, int]]] = {}

    def add(self, source: Source, edit: TextEdit) -> None:
        self._edits.setdefault(source.path, []).append(edit)

    def delete(self, run: Run) -> None:
        span = (run.definition.start_line, run.definition.end_line)
        self._deleted.setdefault(run.source.path, []).append(span)

    def import_name(self, path: str, module: str, name: str) -> None:
        self._imports.setdefault(path, []).append((module, name))

    def rename(self, old: str, new: str, paths: Iterable[str]) -> None:
        """Rename a top-level function in some files, and in what the other edits add to them."""
        self._renamed |= dict.fromkeys(paths, (old, new))

    def import_needed(self, destination: Destination, names: Iterable[str]) -> None:
        """Add the imports that these names need at the destination, or raise Declined on a clash."""
        for name in destination.imports_needed.keys() & names:
            needed = destination.imports_needed[name]
            facts = self._sources[destination.path].facts
            if not (bindings := facts.find(name)):
                self.import_name(destination.path, needed.module, needed.name)
            elif [facts.definitions[at].target for at in bindings] != [needed.target]:
                raise Declined(f"{name} has come to mean something else in {destination.path}")

    def applied(self) -> dict[str, Source]:
        """Apply the edits, deletions and imports, and return the changed files by path."""
        changed = {}
        for path in sorted({*self._edits, *self._imports, *self._deleted, *self._renamed}):
            source = self._sources[path]
            edits = self._edits.get(path, []) + Deletion(source, self._deleted.get(path, ())).edits()
            changed[path] = source.edited(edits)
            wanted = self._imports.get(path, [])
            if path in self._renamed:
                old, new = self._renamed[path]
                uses = re.compile(rf"(?<![\w.]){old}\b")
                spans = [use.span() for use in uses.finditer(changed[path].text.text)]
                changed[path] = changed[path].edited(TextEdit(*span, new) for span in spans)
                wanted = [(module, uses.sub(new, name)) for module, name in wanted]
            changed[path] = rejoined(source, changed[path], self._style)
            if not wanted:
                continue
            if changed[path].facts.definitions[MODULE_INDEX].code_lines:
                changed[path] = add_imports(changed[path], wanted, self._style)
            else:
                # An emptied file no longer shows where an import goes, or how its lines end.
                opened = add_imports(source, wanted, self._style)
                shift = len(opened.lines) - len(source.lines)
                spans = [(first + shift, last + shift) for first, last in self._deleted[path]]
                changed[path] = opened.edited(Deletion(opened, spans).edits())
        return changed


class Anchor:
    """Where in its home a new definition goes: near the code that uses it, and before any of it can run."""

    def __init__(self, destination: Destination, target: Source, runs: Sequence[Run]) -> None:
        self._target = target
        definitions = target.facts.definitions
        local = [run.definition for run in runs if run.source.path == target.path]
        self._goes_above = bool(local) and not destination.holder
        self.indent = ""
        if destination.holder:
            if len(found := target.facts.find(destination.holder)) != 1:
                raise Declined(f"{destination.holder} in {destination.path} has changed")
            holder = definitions[found[0]]
            ends = (run.end_line for run in local if run.parent == found[0])
            self.line = max(ends, default=holder.end_line)
            self.indent = self._member_indent(holder)
            self.evaluated_at = outermost(target, holder).start_line
        elif local:
            self.line = self.evaluated_at = min(outermost(target, run).start_line for run in local)
        else:
            tops = [definition for definition in definitions[1:] if definition.parent == MODULE_INDEX]
            code = (top for top in tops if top.kind in (DefKind.FUNCTION, DefKind.CLASS))
            plain = [top for top in code if not target.indent(top.start_line)]
            if not plain and target.exists:
                raise Declined(f"{destination.path} defines no functions to put one beside")
            self.line = plain[-1].end_line if plain else 0
            self.evaluated_at = self.line

    def insert(self, lines: Sequence[str]) -> TextEdit:
        if not self._target.exists:
            return self._target.replace_lines(1, 0, lines)
        if self._goes_above:
            return insert_above(self._target, self.line, lines)
        if self.indent and self._target.lines[self.line - 1].rstrip() == f"{self.indent}pass":
            return overwrite(self._target, self.line, self.line, lines)
        return insert_below(self._target, self.line, self.indent, lines)

    def _member_indent(self, holder: Definition) -> str:
        target = self._target
        layout = read_layout("\n".join(target.lines[holder.start_line - 1 : holder.end_line]))
        indents = (target.indent(holder.start_line + line - 1) for line in layout.starts)
        deeper = (indent for indent in indents if indent != target.indent(holder.start_line))
        if not (indent := next(deeper, "")):
            raise Declined(f"{holder.name} is written on one line")
        return indent
