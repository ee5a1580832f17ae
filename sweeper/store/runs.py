"""The start and the end of a command that writes."""

from datetime import UTC, datetime

from msgspec import Struct

from sweeper.store.database import Database, Row
from sweeper.store.decisions import apply_decisions, current_decisions, remembered


class Summary(Struct, frozen=True, kw_only=True):
    """Where things stand as a run ends. After a sweep of one folder, it covers that folder."""

    run: int
    scope: str
    """The folder or file that was swept. Empty for the whole repository."""
    found: int
    """Every proposal that is not gone, refuted and dismissed ones included."""
    backlog: int
    best: list[Row]
    """The first few in the backlog."""
    lines_saved: int
    """By the whole backlog."""
    new: int
    """In the backlog, and new or returned in the latest sweep."""
    persisting: int
    gone: int
    """Since the sweep before."""
    refuted_for_free: int
    """By the gate."""
    refuted_by_judge: int
    dismissed: int
    reviewed: int
    """Those that have a ruling, from any night."""
    promoted: int
    ready: int
    to_approve: int
    """Those with a patch that passed the rules, and that waits for a person's yes."""
    doubted: int
    """How many of those the verifier doubts."""
    escalated: int
    out_of_budget: int
    tokens: int
    cost_usd: float | None
    skipped_files: int
    python_files: int
    python_lines: int
    shallow: bool


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def start_run(db: Database, command: str) -> int:
    """Record a new run, and take in decisions that were pulled or edited since the last."""
    [(run,)] = db.tuples(
        "INSERT INTO runs SELECT coalesce(max(id), 0) + 1, ?, ?, NULL FROM runs RETURNING id",
        [command, now()],
    )
    if db.root is not None and (decisions := current_decisions(db, db.root)) != remembered(db):
        apply_decisions(db, run, db.root, decisions)
    return int(run)


def end_run(db: Database, run: int) -> None:
    db.execute("UPDATE runs SET finished_at = ? WHERE id = ?", [now(), run])


def finish_run(db: Database, run: int) -> Summary:
    """Mark the run as ended, store the tallies if it was a sweep, and return the backlog's summary."""
    end_run(db, run)
    # One pass over the costly view serves the trend and the summary.
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE standing AS
        SELECT
            kind, status, newness, is_new, lines_saved, refuted_by, unreviewed, promoted, out_of_budget,
            rank, id, home, line, title, check_passed, doubts, held_by, awaits_approval, owners,
            status NOT IN ('gone', 'dismissed', 'refuted') AS listed
        FROM proposals
        WHERE status != 'gone' OR gone_at >= (SELECT started_at FROM runs WHERE id = ?)
        """,
        [run],
    )
    sweep = db.rows("SELECT run_id, python_files, python_lines, shallow FROM sweeps ORDER BY 1 DESC LIMIT 1")
    size = sweep[0] if sweep else {"run_id": None, "python_files": 0, "python_lines": 0, "shallow": False}
    scope = ""
    if size.pop("run_id") == run:
        [(scope,)] = db.tuples("SELECT scope FROM sweeps WHERE run_id = ?", [run])
        db.execute(
            "INSERT INTO tallies SELECT ?, kind, status, newness, count(*), sum(lines_saved) FROM standing"
            " GROUP BY kind, status, newness ORDER BY kind, status, newness",
            [run],
        )
        db.execute(
            "INSERT INTO owner_tallies"
            " SELECT ?, owner, count(*), count(*) FILTER (status = 'ready'), sum(lines_saved)"
            " FROM (SELECT unnest(if(owners = [], [NULL], owners)) AS owner, * FROM standing WHERE listed)"
            " GROUP BY owner ORDER BY owner",
            [run],
        )
    if scope:
        _narrow_standing(db, scope)
    [counts] = db.rows(
        """
        SELECT
            count(*) FILTER (status != 'gone') AS found,
            count(*) FILTER (listed) AS backlog,
            coalesce(sum(lines_saved) FILTER (listed), 0) AS lines_saved,
            count(*) FILTER (listed AND is_new) AS new,
            count(*) FILTER (listed AND NOT is_new) AS persisting,
            count(*) FILTER (status = 'gone') AS gone,
            count(*) FILTER (status = 'refuted' AND refuted_by = 'gate') AS refuted_for_free,
            count(*) FILTER (status = 'refuted' AND refuted_by = 'judge') AS refuted_by_judge,
            count(*) FILTER (status = 'dismissed') AS dismissed,
            count(*) FILTER (status != 'gone' AND NOT unreviewed) AS reviewed,
            count(*) FILTER (listed AND promoted) AS promoted,
            count(*) FILTER (status = 'ready') AS ready,
            count(*) FILTER (awaits_approval) AS to_approve,
            count(*) FILTER (awaits_approval AND len(doubts) > 0) AS doubted,
            count(*) FILTER (status = 'escalated') AS escalated,
            count(*) FILTER (listed AND out_of_budget) AS out_of_budget,
            (SELECT coalesce(sum(charged_tokens), 0) FROM calls WHERE run_id = $run) AS tokens,
            (SELECT sum(cost_usd) FROM calls WHERE run_id = $run AND NOT cached) AS cost_usd,
            (SELECT count(*) FROM skipped_files) AS skipped_files
        FROM standing
        """,
        {"run": run},
    )
    best = db.rows("FROM standing WHERE listed ORDER BY rank LIMIT 3")
    return Summary(run=run, scope=scope, best=best, **counts, **size)


def _narrow_standing(db: Database, scope: str) -> None:
    """Keep the proposals with a site in the scope, and place each at its first site there."""
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE standing AS
        SELECT standing.* REPLACE (inside.path AS home, inside.start_line AS line)
        FROM standing JOIN (
            FROM sites WHERE path = $scope OR starts_with(path, $scope || '/')
            QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY ordinal) = 1
        ) inside ON proposal_id = id
        """,
        {"scope": scope},
    )
