"""Applying the committed dismissals without a database."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from sweeper.check.novelty import NewDebt
from sweeper.kinds import analyzer_of, merges_sites
from sweeper.repo.snapshot import Snapshot
from sweeper.store.decision_file import Decision, read_decisions, tidy_path
from sweeper.store.identity import Mark, Shape, lineage, match, shape_of
from sweeper.store.moves import follow_shapes, traces_of
from sweeper_analyzers.candidates import Candidate


def without_dismissed(debts: Sequence[NewDebt], snapshot: Snapshot) -> Iterator[NewDebt]:
    """Yield what the latest decisions leave of each debt."""
    decisions = sorted(read_decisions(snapshot.root) or (), key=lambda decision: decision.precedence)
    latest = {decision.entry: decision for decision in decisions}
    decided = {
        entry: Shape(
            lineage(decision.kind), tuple(Mark(*site) for site in decision.sites), False, decision.sketches
        )
        for entry, decision in latest.items()
        if decision.sites
    }
    findings = [debt.finding for debt in debts]
    traces = [trace for own in traces_of(findings, snapshot.text) for trace in own]
    decided = follow_shapes(decided, traces, snapshot.read)
    entries = _entries(list(map(shape_of, findings)), decided, snapshot)
    dismissed_sites = {
        (shape.kind, mark.path, mark.symbol)
        for entry, shape in decided.items()
        if latest[entry].decision == "dismiss" and not merges_sites(shape.kind)
        for mark in shape.marks
    }

    for index, debt in enumerate(debts):
        candidate = debt.finding.candidate
        about = [
            decision
            for decision in decisions
            if decision.id == entries.get(index) or _is_in_family(candidate, decision)
        ]
        # A dismissed group may gain a copy, but a dismissed import does not excuse the next one.
        if about and about[-1].decision == "dismiss" and (merges_sites(candidate.kind) or not about[-1].id):
            continue
        kind = lineage(candidate.kind)
        held = {site for site in candidate.sites if (kind, site.path, site.symbol) in dismissed_sites}
        # What only dismissed code uses is kept with it.
        if candidate.sites[0] in held and not analyzer_of(kind).independent_sites:
            continue
        if sites := tuple(new for new in debt.sites if new.site not in held):
            yield replace(debt, sites=sites)


def _entries(shapes: Sequence[Shape], decided: dict[str, Shape], snapshot: Snapshot) -> dict[int, str]:
    """Return the decided id of each finding that has one, under its own kind or the one that it had."""

    def may_move(kind: str, old: str, new: str) -> bool:
        return old not in snapshot.files

    recast = [shape._replace(kind=analyzer_of(shape.kind).may_become) for shape in shapes]
    return match(dict(enumerate(recast)), decided, may_move) | match(
        dict(enumerate(shapes)), decided, may_move
    )


def _is_in_family(candidate: Candidate, decision: Decision) -> bool:
    pattern = tidy_path(decision.path)
    return (
        not decision.id
        and decision.kind in ("", candidate.kind)
        and all(
            pattern == "." or f"{site.path}/".startswith(f"{pattern}/") or fnmatchcase(site.path, pattern)
            for site in candidate.sites
        )
    )
