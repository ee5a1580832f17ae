"""The debt that the backlog gained since the sweep before, for `sweep --fail-on new`."""

from sweeper.check.novelty import Change, NewDebt, new_debt
from sweeper.repo.base import files_at
from sweeper.repo.snapshot import Snapshot, digest_of, text_of
from sweeper.store.database import Database
from sweeper.store.findings import load_findings, load_traces


class LastSweep:
    """What the database knows before a sweep is recorded over it."""

    def __init__(self, db: Database, snapshot: Snapshot) -> None:
        self._db = db
        self._snapshot = snapshot
        present = [key for (key,) in db.tuples("SELECT id FROM proposals WHERE status != 'gone'")]
        self._traces = [trace for own in load_traces(db, present).values() for trace in own]
        self._texts = self._earlier_texts()

    def gains(self, run: int) -> dict[str, NewDebt]:
        """Return, by id, the proposals in the backlog to which a run added new debt."""
        rows = self._db.tuples(
            "SELECT id, rank IS NOT NULL AND id IN (SELECT proposal_id FROM sightings WHERE run_id = ?)"
            " FROM proposals WHERE status != 'gone'",
            [run],
        )
        findings = {
            key: finding
            for key, finding in load_findings(self._db, [key for key, _ in rows]).items()
            # Outside a swept folder, a proposal may outlive its file.
            if all(site.path in self._snapshot.files for site in finding.candidate.sites)
        }
        news = {findings[key]: key for key, is_news in rows if is_news and key in findings}
        debts = new_debt(
            list(findings.values()),
            Change(self._texts, self._snapshot),
            lambda: self._traces,
            lambda debt: debt.finding in news,
        )
        return {news[debt.finding]: debt for debt in debts}

    def _earlier_texts(self) -> dict[str, str | None]:
        """Return what each changed file held: from git if it was committed, else the code of its sites."""
        snapshot = self._snapshot
        [(head, scope)] = self._db.tuples(
            "SELECT last(head ORDER BY run_id), last(scope ORDER BY run_id) FROM sweeps"
        )
        digests = dict(self._db.tuples("SELECT path, digest FROM files"))
        if scope and scope != snapshot.scope:
            # That sweep read every file, but did not report on them all.
            digests = dict.fromkeys(digests, "")
        now = {file.path: file.digest for file in snapshot.files.values() if file.is_python}
        changed = {path for path, _ in digests.items() ^ now.items()}
        texts: dict[str, str | None] = {path: "" if path in digests else None for path in changed}
        for trace in self._traces:
            if trace.mark.path in changed:
                texts[trace.mark.path] = f"{texts[trace.mark.path] or ''}{trace.code}\n"
        for path, content in files_at(snapshot.root, head, changed).items() if head else ():
            # Git may have changed the line ends on checkout.
            if digests.get(path) in (digest_of(content), digest_of(content.replace(b"\n", b"\r\n"))):
                texts[path] = text_of(content)
        return texts
