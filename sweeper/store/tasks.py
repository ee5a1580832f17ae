"""The proposals that need someone to write their patch, and what has been written or passed over."""

from collections.abc import Sequence

from sweeper.records import SUBMITTED
from sweeper.store.database import Database, Row
from sweeper.store.decision_file import tidy_path
from sweeper.store.proposals import WrittenPatch
from sweeper.store.selection import PATH_MATCHES, check_kinds


def open_tasks(db: Database, kinds: Sequence[str], path: str) -> list[Row]:
    """Return the proposals that lack a usable patch or have only a codemod's draft, best first.

    One whose lines another patch is about to change is left out, as only one of the two could ship.
    """
    check_kinds(db, kinds)
    return db.rows(
        f"""
        WITH listed AS MATERIALIZED (FROM backlog), taken AS (
            SELECT proposal_id AS other, unnest(edited_lines, recursive := true)
            FROM patches JOIN listed ON id = proposal_id
            WHERE shippable OR status = 'in_pr' OR (model IS NOT NULL AND check_passed)
        ), overlapped AS (
            SELECT proposal_id FROM sites JOIN taken USING (path)
            WHERE other != proposal_id AND first_line <= end_line AND last_line >= start_line
        )
        SELECT id, kind, variant
        FROM listed
        LEFT JOIN (SELECT proposal_id AS id, only_removes FROM patches) USING (id)
        ANTI JOIN (SELECT proposal_id AS id, evidence_hash FROM skipped_tasks) USING (id, evidence_hash)
        WHERE status = 'open' AND NOT probable_bug
            AND (
                held_by IN ('no-patch', 'failed-check')
                OR (held_by = 'objection' AND ruling = 'rework')
                OR (held_by IN ('doubts', 'weak', 'new-name') AND patch_model IS NULL AND NOT only_removes)
            )
            AND id NOT IN (FROM overlapped)
            AND (len($kinds) = 0 OR list_contains($kinds, kind))
            AND id IN (SELECT proposal_id FROM sites WHERE {PATH_MATCHES})
        ORDER BY rank
        """,
        {"kinds": list(kinds), "path": tidy_path(path)},
    )


def skip_task(db: Database, run: int, proposal_id: str, reason: str) -> None:
    db.execute(
        "INSERT INTO skipped_tasks SELECT ?, proposal_id, evidence_hash, ? FROM findings"
        " WHERE proposal_id = ?",
        [run, reason, proposal_id],
    )


def submitted_patches(db: Database, paths: Sequence[str]) -> dict[str, WrittenPatch]:
    """Return by id, newest first, the submitted patches that change no files but these."""
    rows = db.rows(
        "FROM model_patches WHERE model = ? AND list_has_all(?::VARCHAR[], paths) ORDER BY rowid DESC",
        [SUBMITTED, list(paths)],
    )
    return {row["proposal_id"]: WrittenPatch.of(row) for row in rows}


def swept_digests(db: Database) -> dict[str, str]:
    return dict(db.tuples("SELECT path, digest FROM files"))


def names_to_give(db: Database) -> dict[str, list[str]]:
    """Return by id the names, each as OLD=NEW, that were chosen for drafts which do not have them now."""
    rows = db.tuples(
        """
        SELECT proposal_id, coalesce(decided, stored) AS chosen
        FROM (SELECT proposal_id, arg_max_null(names, rowid) AS stored FROM model_patches GROUP BY 1)
        FULL JOIN (
            SELECT proposal_id, arg_max_null(if(decision = 'approve', names, NULL), rowid) AS decided
            FROM decisions GROUP BY 1
        ) USING (proposal_id)
        WHERE chosen IS NOT NULL
        """
    )
    if not rows:
        return {}
    drafts = db.tuples("SELECT proposal_id FROM patches WHERE model IS NULL")
    return {proposal_id: names for proposal_id, names in rows if (proposal_id,) in drafts}
