"""The half of the diff check that needs only the patched files. It rescans them, so it runs on workers."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sweeper.kinds import analyzer_of
from sweeper.records import Refutation
from sweeper.rules.catalogue import Rule
from sweeper.rules.changes import FileChange, Import, Inspection
from sweeper.rules.coverage import sites_left
from sweeper.rules.reach import Reach
from sweeper.rules.unrelated_edits import first_unrelated_change
from sweeper_analyzers.analyzer import Analyzer
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.facts import (
    BUILTINS,
    MODULE_INDEX,
    Definition,
    DefKind,
    FileFacts,
    Flags,
    Unparsed,
    is_special,
)
from sweeper_analyzers.link.import_graph import runs_on_load
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.text import decode


def inspect_patch(
    candidates: Sequence[Candidate], before: Mapping[str, Source], after: Mapping[str, Source]
) -> Inspection:
    """Check the files of a patch. `before` holds those of the sites too, and `after` those that changed."""
    broken = [
        Refutation(Rule.STILL_LOADS, f"{path} no longer parses: {fault}")
        for path, source in after.items()
        if (fault := _syntax_fault(before[path], source))
    ]
    if broken:
        changes = (
            FileChange(path=path, is_new=not before[path].exists, is_deleted=not source.exists)
            for path, source in after.items()
        )
        return Inspection(tuple(changes), tuple(broken))
    files = [_Comparison(before[path], source) for path, source in after.items()]
    lost_names = {symbol.rpartition(".")[2] for file in files for symbol in file.lost}
    sites = [site for candidate in candidates for site in candidate.sites]
    violations = list(_unfixed(candidates, before, after))
    if written := {path for candidate in candidates for path in candidate.written_paths} & after.keys():
        reach = Reach(sites, before, after)
        violations += (
            Refutation(Rule.KEEPS_PROMISE, f"the change to {path} has nothing to do with the proposal")
            for path in written.intersection(reach.unrelated_paths())
        )
        sites += [span for path in sorted(written) for span in reach.spans(path)]
    for file in files:
        violations += (Refutation(Rule.STILL_LOADS, fault) for fault in file.name_faults())
        if (
            fault := first_unrelated_change(before[file.path], after[file.path], sites)
            or file.stray_docstring()
        ):
            violations.append(Refutation(Rule.HANDS_OFF, fault))
    left = sum(sites_left(candidate, before, after) for candidate in candidates)
    return Inspection(tuple(file.summary(lost_names) for file in files), tuple(violations), left)


def _syntax_fault(before: Source, after: Source) -> str:
    """The compiler catches more than the parser, but only in files whose syntax this Python knows."""
    if isinstance(scanned := after.scanned.facts, Unparsed):
        return scanned.reason
    fault = _compile_fault(after.scanned.code) and _compile_fault(after.content)
    return fault if fault and not _compile_fault(before.content) else ""


def _compile_fault(code: str | bytes) -> str:
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(code, "patched", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return str(error) or type(error).__name__
    return ""


def read_declared_facts(analyzer: Analyzer, sources: Iterable[Source]) -> None:
    """Read an analyzer's own facts of the files of a patch, for `Fact.of` to find."""
    for source in sources:
        for fact in (*analyzer.facts, *(analyzer.codemod.facts if analyzer.codemod else ())):
            if fact not in source.facts.declared:
                source.facts.declared[fact] = fact.read(decode(source.content))


def _unfixed(
    candidates: Sequence[Candidate], before: Mapping[str, Source], after: Mapping[str, Source]
) -> Iterator[Refutation]:
    """Yield a refutation for each candidate that the patch leaves untouched or a rescan still finds."""
    old = {path: source.facts for path, source in before.items()}
    new = old | {path: source.facts for path, source in after.items()}
    for candidate in candidates:
        analyzer = analyzer_of(candidate.kind)
        read_declared_facts(analyzer, [*before.values(), *after.values()])
        is_untouched = not any(site.path in after for site in candidate.sites)
        if is_untouched or (analyzer.codemod and analyzer.codemod.remains(candidate, old, new)):
            yield Refutation(Rule.KEEPS_PROMISE, f"a rescan still finds it: {candidate.title}")


def _symbols(facts: FileFacts) -> dict[str, list[Definition]]:
    symbols: dict[str, list[Definition]] = {}
    for index, definition in enumerate(facts.definitions[1:], 1):
        symbols.setdefault(facts.symbol(index), []).append(definition)
    return symbols


def _imports(facts: FileFacts) -> set[Import]:
    return {Import(d.target, runs_on_load(facts, d)) for d in facts.definitions if d.kind is DefKind.IMPORT}


def _free_names(facts: FileFacts) -> dict[str, tuple[str, ...]]:
    return {facts.symbol(body.function): body.free_names for body in facts.bodies}


def _early_uses(facts: FileFacts) -> set[tuple[str, str]]:
    """Return each variable or class that names something defined only further down, with that name."""
    definitions = facts.definitions
    first_lines: dict[str, int] = {}
    for definition in definitions[1:]:
        if definition.parent == MODULE_INDEX:
            first_lines.setdefault(definition.name, definition.start_line)
    return {
        (user.name, used.name)
        for user in definitions
        if user.kind in (DefKind.VARIABLE, DefKind.CLASS)
        and definitions[user.parent].kind is not DefKind.FUNCTION
        for used in map(definitions.__getitem__, user.uses)
        if used.parent == MODULE_INDEX and first_lines[used.name] > user.end_line
    }


class _Comparison:
    def __init__(self, before: Source, after: Source) -> None:
        self.path = before.path
        self._is_new, self._is_deleted = not before.exists, not after.exists
        self._before, self._after = before.facts, after.facts
        self._old, self._new = _symbols(self._before), _symbols(self._after)
        gone = self._old.keys() - self._new.keys()
        self.lost = sorted(symbol for symbol in gone if symbol.rpartition(".")[0] not in gone)

    def name_faults(self) -> Iterator[str]:
        """Yield a sentence for each name that the patch leaves undefined, ambiguous or used too early."""
        before, after = self._before, self._after
        unbound = set(after.unbound_names).difference(before.unbound_names, BUILTINS)
        unresolved = {name for name in unbound if not is_special(name)}
        unresolved |= set(self.lost) & {*after.global_names, *(after.exports or ())}
        for name in sorted(unresolved):
            yield f"{name} is used in {self.path}, and would not be defined"
        for symbol in sorted(self._new.keys() - self._old.keys()):
            kinds = Counter(d.target if d.kind is DefKind.IMPORT else id(d) for d in self._new[symbol])
            if len(kinds) > 1 or (symbol in before.unbound_names and symbol not in after.unbound_names):
                yield f"{symbol} would mean two things in {self.path}"
        for user, used in sorted(_early_uses(after) - _early_uses(before)):
            yield f"{user} would use {used} before {self.path} defines it"

    def stray_docstring(self) -> str:
        """Return a fault if a loose string becomes a docstring, once what stood above it is gone."""
        if self._is_new:
            return ""
        pairs = [(self._before.definitions[MODULE_INDEX], self._after.definitions[MODULE_INDEX])]
        pairs += (
            (self._old[symbol][-1], self._new[symbol][-1])
            for symbol in sorted(self._old.keys() & self._new.keys())
        )
        for was, now in pairs:
            if now.kind is not DefKind.FUNCTION and now.flags & ~was.flags & Flags.DOCSTRING:
                return f"a loose string would become the docstring of {now.name or self.path}"
        return ""

    def summary(self, lost_names: set[str]) -> FileChange:
        """Return the file's changes in names, imports and size, for the checks across files."""
        before, after, old, new = self._before, self._after, self._old, self._new
        kept = [(symbol, old[symbol][-1], new[symbol][-1]) for symbol in sorted(old.keys() & new.keys())]
        imports, free_names = _imports(after), _free_names(after)
        targets = {imported.target for imported in imports}
        return FileChange(
            path=self.path,
            is_new=self._is_new,
            is_deleted=self._is_deleted,
            imports=tuple(sorted(targets)),
            lines_fewer=before.definitions[MODULE_INDEX].code_lines
            - after.definitions[MODULE_INDEX].code_lines,
            lost=tuple(self.lost),
            gained={symbol: new[symbol][-1].signature for symbol in sorted(new.keys() - old.keys())},
            redirected={symbol: now.target for symbol, was, now in kept if was.kind is not now.kind},
            resigned=tuple(
                s for s, was, now in kept if was.kind is now.kind and was.signature != now.signature
            ),
            new_bases={
                symbol: added
                for symbol, was, now in kept
                if (added := tuple(base for base in now.bases if base not in was.bases))
            },
            new_imports=tuple(sorted(imports - _imports(before))),
            dropped_imports=tuple(
                (symbol, definition.target)
                for symbol, definitions in old.items()
                for definition in definitions
                if definition.kind is DefKind.IMPORT
                and definition.target not in targets
                and not definition.parent
            ),
            new_paths=tuple(sorted(set(after.qualified_names).difference(before.qualified_names))),
            paths_to_lost_names=tuple(
                sorted(p for p in {*after.qualified_names, *targets} if lost_names & set(p.split(".")))
            ),
            attributes_to_lost_names=tuple(sorted(self._attributes_at_risk() & lost_names)),
            vacated={
                symbol: gone
                for symbol, names in _free_names(before).items()
                if (gone := tuple(name for name in names if name not in free_names.get(symbol, ())))
            },
        )

    def _attributes_at_risk(self) -> set[str]:
        """Return attribute names that are newly used, or used in a class that lost that member."""

        def attributes(facts: FileFacts) -> set[str]:
            return {name for d in facts.definitions for name in (*d.attributes, *d.own_attributes)}

        lost = set(self.lost)
        still_taken = {
            name
            for symbol, definitions in self._new.items()
            for definition in definitions
            for name in definition.own_attributes
            if f"{symbol.rpartition('.')[0]}.{name}" in lost
        }
        return still_taken | (attributes(self._after) - attributes(self._before))
