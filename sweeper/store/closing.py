"""Deciding which of the proposals that a sweep did not report are really gone."""

import re
from collections import defaultdict
from collections.abc import Collection

from sweeper.records import Analysis
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import Database, Row
from sweeper_analyzers.candidates import DELETIONS, Kind


def find_gone(
    db: Database, snapshot: Snapshot, analysis: Analysis, missing: Collection[str], changed: Collection[str]
) -> list[str]:
    """`missing` are the live proposals not reported, and `changed` the files that differ from last time."""
    if not missing:
        return []
    sites_of = defaultdict(list)
    for site in db.rows(
        "SELECT kind, sites.* FROM sites JOIN findings USING (proposal_id)"
        " WHERE proposal_id IN (SELECT unnest(?)) ORDER BY proposal_id, ordinal",
        [list(missing)],
    ):
        sites_of[site["proposal_id"]].append(site)

    skipped = {file.path for file in (*snapshot.skipped, *analysis.skipped)}
    unparsed = b"\n".join(snapshot.files[path].content for path in skipped if path in snapshot.files)
    words = set(re.findall(r"\w+", unparsed.decode(errors="replace")))

    gone = []
    for proposal_id, sites in sites_of.items():
        kind, paths = sites[0]["kind"], {site["path"] for site in sites}
        if paths & skipped:
            continue
        if kind == Kind.SEMANTIC:
            is_gone = not all(_follow_text(db, snapshot, site) for site in sites)
        else:
            # Every word of a file that does not parse counts as a use, which hides dead code elsewhere.
            hidden = (
                kind in DELETIONS
                and paths.isdisjoint(changed)
                and any(site["symbol"].rpartition(".")[2] in words for site in sites)
            )
            is_gone = kind in analysis.kinds and not hidden
        if is_gone and all(_in_scope(path, snapshot.scope) for path in paths):
            gone.append(proposal_id)
    return gone


def _in_scope(path: str, scope: str) -> bool:
    return not scope or path == scope or path.startswith(scope + "/")


def _follow_text(db: Database, snapshot: Snapshot, site: Row) -> bool:
    """No analyzer finds a juror's proposal again, so look for its text, and note where that now is."""
    if site["path"] not in snapshot.files:
        return False
    lines = [
        (n, line.split()) for n, line in enumerate(snapshot.text(site["path"]).split("\n"), 1) if line.strip()
    ]
    have = [words for _, words in lines]
    want = [line.split() for line in site["code"].split("\n") if line.strip()]
    starts = [at for at in range(len(have)) if want and have[at : at + len(want)] == want]
    if not starts:
        return False
    at = min(starts, key=lambda start: abs(lines[start][0] - site["start_line"]))
    first, last = lines[at][0], lines[at + len(want) - 1][0]
    if (first, last) != (site["start_line"], site["end_line"]):
        db.execute(
            "UPDATE sites SET start_line = ?, end_line = ? WHERE proposal_id = ? AND ordinal = ?",
            [first, last, site["proposal_id"], site["ordinal"]],
        )
    return True
