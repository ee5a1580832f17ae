"""Deciding which of the proposals that a sweep did not report are really gone."""

import re
from collections import defaultdict
from collections.abc import Collection

from sweeper.kinds import is_deletion
from sweeper.records import Analysis
from sweeper.repo.snapshot import Snapshot
from sweeper.store.database import Database, Row
from sweeper_analyzers.candidates import Kind

# In place of a fingerprint, so the sweep that reports the finding again also clears it.
_HIDDEN = "hidden"


def find_gone(
    db: Database, snapshot: Snapshot, analysis: Analysis, missing: Collection[str], changed: Collection[str]
) -> list[str]:
    """Return the ids of the proposals whose code is really gone.

    `missing` are the live proposals not reported, and `changed` the files that differ from last time.
    """
    if not missing:
        return []
    sites_of = defaultdict(list)
    for site in db.rows(
        "SELECT kind, fingerprint, sites.* FROM sites JOIN findings USING (proposal_id)"
        " WHERE proposal_id IN (SELECT unnest(?)) ORDER BY proposal_id, ordinal",
        [list(missing)],
    ):
        sites_of[site["proposal_id"]].append(site)

    skipped = {file.path for file in (*snapshot.skipped, *analysis.skipped)}
    settled = {path for (path,) in db.tuples("SELECT path FROM skipped_files")}.difference(changed)
    words, new_words = _words(snapshot, skipped), _words(snapshot, skipped - settled)

    gone, hidden = [], []
    for proposal_id, sites in sites_of.items():
        kind, paths = sites[0]["kind"], {site["path"] for site in sites}
        if paths & skipped:
            continue
        if kind == Kind.SEMANTIC:
            is_gone = not all(_follow_text(db, snapshot, site) for site in sites)
        else:
            # Every word of a file that does not parse counts as a use, which hides dead code elsewhere.
            # The words that were there when the finding was last reported cannot be the cause.
            hiding = words if sites[0]["fingerprint"] == _HIDDEN else new_words
            names = ((site["symbol"] or "").rpartition(".")[2] for site in sites)
            if is_deletion(kind) and paths.isdisjoint(changed) and not hiding.isdisjoint(names):
                hidden.append(proposal_id)
                continue
            is_gone = kind in analysis.kinds
        if is_gone and all(map(snapshot.in_scope, paths)):
            gone.append(proposal_id)
    if hidden:
        db.execute(
            "UPDATE findings SET fingerprint = ? WHERE list_contains(?, proposal_id)", [_HIDDEN, hidden]
        )
    return gone


def _words(snapshot: Snapshot, paths: Collection[str]) -> set[str]:
    text = b"\n".join(snapshot.files[path].content for path in paths if path in snapshot.files)
    return set(re.findall(r"\w+", text.decode(errors="replace")))


def _follow_text(db: Database, snapshot: Snapshot, site: Row) -> bool:
    """Look for the text of a juror's site, which no analyzer finds again, and note where it now is."""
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
