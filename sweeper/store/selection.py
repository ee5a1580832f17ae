"""Picking proposals by the words that people type."""

from collections.abc import Sequence

from sweeper.errors import SweeperError
from sweeper.store.database import Database, Row
from sweeper.store.decision_file import tidy_path
from sweeper_analyzers.candidates import Kind

LISTED = (
    "rank",
    "id",
    "kind",
    "status",
    "newness",
    "lines_saved",
    "home",
    "line",
    "title",
    "owners",
    "doubts",
    "held_by",
)
_SHORTEST_PREFIX = 4
PATH_MATCHES = "($path = '.' OR path = $path OR starts_with(path, $path || '/') OR path GLOB $path)"
# Its analyzer expects it to be wanted, or someone has acted on it.
IS_STRONG = """(
    strength >= 0.5 OR status != 'open' OR probable_bug OR patch_model IS NOT NULL
    OR coalesce(ruling IN ('upheld', 'rework'), false)
)"""
# The same for one file's removals of one kind and status, and otherwise different for each proposal.
_ALIKE = """CASE
    WHEN (status = 'ready' OR (awaits_approval AND held_by != 'objection'))
        AND category = 'deletion' AND NOT probable_bug AND patch_model IS NULL
    THEN concat_ws(':', status, kind, home) ELSE id
END"""


def resolve_id(db: Database, prefix: str) -> str:
    """Return the one proposal id that starts with `prefix`, or raise."""
    # Or `approve 3`, meant as a rank, would approve whichever proposal's id starts with a 3.
    if len(prefix.strip()) < _SHORTEST_PREFIX:
        raise SweeperError(
            f"{prefix!r} is too short. Give at least {_SHORTEST_PREFIX} characters from the id column"
            " of `sweeper backlog`, not the rank."
        )
    found = db.tuples(
        "SELECT proposal_id FROM findings WHERE starts_with(proposal_id, ?) ORDER BY 1 LIMIT 6",
        [prefix.strip().lower()],
    )
    if not found:
        raise SweeperError(f"No proposal has the id {prefix!r}. `sweeper backlog` lists them.")
    if len(found) > 1:
        some = ", ".join(proposal_id for (proposal_id,) in found[:5]) + ("…" if len(found) > 5 else "")
        raise SweeperError(f"More than one id starts with {prefix!r}: {some}. Type more of it.")
    return str(found[0][0])


def check_kinds(db: Database, kinds: Sequence[str]) -> None:
    known = {
        *map(str, Kind),
        *(kind for (kind,) in db.tuples("SELECT kind FROM findings UNION SELECT kind FROM kinds")),
    }
    if unknown := [kind for kind in kinds if kind not in known]:
        raise SweeperError(f"There is no kind {unknown[0]!r}. Choose from {', '.join(sorted(known))}.")


def family_members(db: Database, kind: str, path: str) -> list[str]:
    """The proposals of that kind, or of any, whose sites are all under the path."""
    rows = db.tuples(
        "SELECT proposal_id FROM sites JOIN findings USING (proposal_id) WHERE $kind IN ('', kind)"
        f" GROUP BY 1 HAVING bool_and({PATH_MATCHES}) ORDER BY 1",
        {"kind": kind, "path": tidy_path(path)},
    )
    return [proposal_id for (proposal_id,) in rows]


def list_backlog(
    db: Database,
    *,
    kinds: Sequence[str],
    statuses: Sequence[str],
    path: str,
    owner: str,
    only_new: bool,
) -> list[Row]:
    """Return the proposals that pass every filter, best first."""
    check_kinds(db, kinds)
    return db.rows(
        f"""
        SELECT {", ".join(LISTED)}, check_passed, {_ALIKE} AS alike, {IS_STRONG} AS is_strong
        FROM proposals
        WHERE if(len($statuses) = 0, rank IS NOT NULL, list_contains($statuses, status))
            AND (len($kinds) = 0 OR list_contains($kinds, kind))
            AND (is_new OR NOT $only_new)
            AND ($owner = '' OR EXISTS (
                FROM unnest(owners) AS listed(name) WHERE ltrim(lower(name), '@') = ltrim(lower($owner), '@')
            ))
            AND id IN (SELECT proposal_id FROM sites WHERE {PATH_MATCHES})
        ORDER BY rank, priority DESC, id
        """,
        {
            "kinds": list(kinds),
            "statuses": list(statuses),
            "path": tidy_path(path),
            "owner": owner,
            "only_new": only_new,
        },
    )


def awaiting_a_person(db: Database, path: str = "", kind: str = "") -> list[list[str]]:
    """Return the ids that `triage` asks about, as one list for each question."""
    check_kinds(db, [kind] if kind else [])
    rows = db.tuples(
        f"""
        SELECT list(id ORDER BY rank) FROM backlog
        WHERE ((status = 'escalated' AND held_by != 'unverified') OR awaits_approval) AND $kind IN ('', kind)
            AND id IN (SELECT proposal_id FROM sites WHERE {PATH_MATCHES})
        GROUP BY status, {_ALIKE}
        ORDER BY status, min(rank)
        """,
        {"path": tidy_path(path), "kind": kind},
    )
    return [ids for (ids,) in rows]
