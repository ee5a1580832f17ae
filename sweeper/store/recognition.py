"""Giving each of tonight's findings its id."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from sweeper.kinds import analyzer_of, is_deletion
from sweeper.records import Finding
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import Database
from sweeper.store.findings import Stored, digest, load_shapes, load_traces
from sweeper.store.identity import Shape, lineage, match, shape_of
from sweeper.store.moves import Trace, follow


def recognise(
    db: Database,
    findings: Sequence[Finding],
    stored: Mapping[str, Stored],
    strays: Mapping[str, Shape],
    may_move: Callable[[str, str, str], bool],
) -> tuple[dict[int, str], set[int]]:
    """The ids of the findings that are known, by index, and which of those have not changed at all."""
    by_fingerprint = {known.fingerprint: key for key, known in stored.items() if known.live}
    ids = {}
    for index, finding in enumerate(findings):
        if proposal_id := by_fingerprint.pop(digest(finding), None):
            ids[index] = proposal_id
    unchanged = set(ids)

    if rest := {index: shape_of(finding) for index, finding in enumerate(findings) if index not in ids}:
        recast = {
            index: shape._replace(kind=twin)
            for index, shape in rest.items()
            if (twin := analyzer_of(shape.kind).may_become)
        }
        kinds, taken = {shape.kind for shape in (*rest.values(), *recast.values())}, set(ids.values())
        free = load_shapes(
            db, {k: known for k, known in stored.items() if known.lineage in kinds and k not in taken}
        )
        live = {key: shape for key, shape in free.items() if shape.live}
        for found, known in ((rest, free), (rest, strays), (recast, {**live, **strays})):
            taken = set(ids.values())
            ids |= match(
                {index: shape for index, shape in found.items() if index not in ids},
                {key: shape for key, shape in known.items() if key not in taken},
                may_move,
            )
    return ids, unchanged


def follow_sites(
    db: Database,
    snapshot: Snapshot,
    found: Sequence[Trace],
    live: Collection[str],
    changed: Collection[str],
    known_files: Collection[str],
) -> set[str]:
    """Point the stored sites whose code was renamed or moved at tonight's, and return their proposals.

    A dismissed proposal is followed even after it went, as it may come back under another name.
    """
    if not changed:
        return set()
    dismissed = (key for (key,) in db.tuples("SELECT proposal_id FROM dismissals WHERE family IS NULL"))
    rows = {
        trace: (key, ordinal)
        for key, own in load_traces(db, {*live, *dismissed}).items()
        for ordinal, trace in enumerate(own, 1)
    }
    moves = follow(list(rows), found, snapshot.read, is_new_file=lambda path: path not in known_files)
    if not moves:
        return set()
    db.execute(
        "UPDATE sites SET path = moved.path, symbol = nullif(moved.symbol, ''), body_hash = moved.body"
        " FROM (SELECT unnest(?), unnest(?), unnest(?), unnest(?), unnest(?))"
        " moved(id, place, path, symbol, body) WHERE proposal_id = id AND ordinal = place",
        [
            list(column)
            for column in zip(*((*rows[old], *new.mark) for old, new in moves.items()), strict=True)
        ],
    )
    return {rows[trace][0] for trace in moves}


def dismissed_sites(db: Database, strays: Mapping[str, Shape]) -> dict[tuple[str, str, str], str]:
    """The dismissed proposal, if any, that holds each kind, path and symbol."""
    held = {(s.kind, mark.path, mark.symbol): key for key, s in strays.items() for mark in s.marks}
    rows = db.tuples(
        "SELECT kind, path, coalesce(symbol, ''), proposal_id FROM dismissals"
        " JOIN findings USING (proposal_id) JOIN sites USING (proposal_id) WHERE family IS NULL ORDER BY ALL"
    )
    return held | {(lineage(kind), path, symbol): key for kind, path, symbol, key in rows}


def split_off_dismissed(finding: Finding, dismissed: Mapping[tuple[str, str, str], str]) -> Iterator[Finding]:
    """Split a finding into what was dismissed and the rest, such as the next unused import of a file.

    The parts have no patch, as the codemod would delete them all. What only dismissed code uses is
    kept with it, so it is no finding.
    """
    candidate = finding.candidate
    holders = [dismissed.get((lineage(candidate.kind), site.path, site.symbol)) for site in candidate.sites]
    if not is_deletion(candidate.kind) or len(set(holders)) == 1:
        yield finding
        return

    parts = defaultdict(list)
    for index, holder in enumerate(holders):
        parts[holder].append(index)
    if not analyzer_of(candidate.kind).independent_sites and holders[0] is not None:
        parts.pop(None, None)
    declined = f"The patch would also delete what was dismissed in {', '.join(sorted(filter(None, parts)))}."
    for indexes in parts.values():
        sites = tuple(candidate.sites[index] for index in indexes)
        hashes = tuple(finding.site_hashes[index] for index in indexes)
        names = ", ".join(site.symbol for site in sites)
        part = replace(
            candidate,
            title=f"Remove {names}, which nothing uses",
            sites=sites,
            lines_saved=len({(s.path, line) for s in sites for line in range(s.start_line, s.end_line + 1)}),
            evidence=(),
            plan=None,
            declined=declined,
        )
        yield replace(
            finding,
            candidate=part,
            site_hashes=hashes,
            evidence_hash=digest((names, hashes)),
            patch=None,
            declined=declined,
        )
