"""Noticing the cleanup branches that people merged with git, and not through a forge."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path

from sweeper.repo.diffs import BARE_DIFF, changed_lines
from sweeper.repo.git import OFFLINE, GitError, fields, git
from sweeper.store.database import Database

BRANCH_PREFIX = "sweeper/"
TRAILER = "Sweeper-Proposal"
# The default message of a squash indents the messages that it gathers.
_TRAILER_LINE = re.compile(rf"^\s*{TRAILER}: (\w+)\s*$", re.MULTILINE)


def record_sweep_merges(db: Database, run: int, root: Path) -> None:
    """Record the merges among the proposals that went lately. A squash may be swept before its commit."""
    gone = db.tuples(
        "SELECT proposal_id FROM sightings JOIN runs ON runs.id = run_id"
        " SEMI JOIN (SELECT unnest(proposal_ids) AS proposal_id FROM batches) USING (proposal_id)"
        " GROUP BY proposal_id HAVING arg_max(event, sightings.rowid) = 'gone'"
        " AND max(started_at) > (SELECT started_at FROM runs WHERE id = ?) - INTERVAL 7 DAYS",
        [run],
    )
    record_merges(db, run, root, [proposal_id for (proposal_id,) in gone])


def record_merges(db: Database, run: int, root: Path, absent: Collection[str]) -> dict[str, str]:
    """Record which of the proposals that are `absent` from the code were merged into HEAD.

    Returns the branch of each.
    """
    if not absent:
        return {}
    offers = defaultdict(set)
    for proposal_id, *offer in db.tuples(
        """
        SELECT proposal_id, branch, base_commit, head_commit
        FROM (SELECT unnest(proposal_ids) AS proposal_id, * FROM batches)
        JOIN (
            SELECT proposal_id, max(run_id) AS arrived FROM sightings
            WHERE event IN ('new', 'returned') GROUP BY 1
        ) USING (proposal_id)
        LEFT JOIN (SELECT proposal_id, max(run_id) AS merged FROM merges GROUP BY 1) USING (proposal_id)
        WHERE list_contains(?, proposal_id) AND run_id >= arrived AND coalesce(merged, 0) < arrived
        QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY run_id DESC) = 1
        """,
        [list(absent)],
    ):
        offers[tuple(offer)].add(proposal_id)
    merged = {
        proposal_id: branch
        for (branch, base, tip), ids in offers.items()
        for proposal_id in sorted(_merged_among(root, base, tip, ids))
    }
    db.insert("merges", [{"run_id": run, "proposal_id": key, "branch": name} for key, name in merged.items()])
    return merged


def _merged_among(root: Path, base: str, tip: str, ids: set[str]) -> set[str]:
    """Return those of a branch's proposals that have reached HEAD since `base`."""

    def log(*options: str) -> str:
        return git(root, "log", "--no-show-signature", *options, env=OFFLINE).decode(errors="replace")

    try:
        # To try a branch out is not to merge it.
        if git(root, "branch", "--show-current").startswith(BRANCH_PREFIX.encode()):
            return set()
        if named := ids.intersection(_TRAILER_LINE.findall(log("--format=%B", f"{base}..HEAD", "--"))):
            return named
        # A squash with a message of its own is known by its lines.
        wanted = _lines(git(root, "diff", *BARE_DIFF, base, tip, "--", env=OFFLINE).decode(errors="replace"))
        paths = fields(git(root, "diff-tree", "-r", "-z", "--name-only", base, tip, env=OFFLINE))
        literal = (f":(literal){path}" for path in paths)
        commits = log("--format=%x00", "-p", *BARE_DIFF, f"{base}..HEAD", "--", *literal).split("\0")
    except GitError:  # Git has discarded the commits, or this clone never had them.
        return set()
    return ids if wanted and any(wanted <= _lines(diff) for diff in commits) else set()


def _lines(diff: str) -> Counter[tuple[str, str]]:
    return Counter((path, line) for path, line in changed_lines(diff) if line[1:].strip())
