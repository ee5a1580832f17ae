"""Writing down what a sweep found."""

from collections.abc import Mapping, Sequence

from sweeper.kinds import analyzer_of
from sweeper.records import Analysis, Finding
from sweeper.repo.base import uncommitted_files
from sweeper.repo.history import read_history
from sweeper.repo.snapshot import Snapshot
from sweeper.store.closing import find_gone
from sweeper.store.database import Database, cache_dir
from sweeper.store.decisions import apply_decisions, current_decisions, stray_shapes
from sweeper.store.files import follow_renames, load_files, save_files
from sweeper.store.findings import Stored, load_stored, save_findings
from sweeper.store.identity import Shape, mint, shape_of
from sweeper.store.merges import record_sweep_merges
from sweeper.store.moves import follow_shapes, traces_of
from sweeper.store.recognition import dismissed_sites, follow_sites, recognise, split_off_dismissed
from sweeper.store.runs import start_run


def record_sweep(db: Database, snapshot: Snapshot, analysis: Analysis, *, jury_configured: bool) -> int:
    """Store an analysis, matching findings to known proposals and marking those gone. Returns the run."""
    run = start_run(db, "sweep")
    root = snapshot.root
    [(last_head,)] = db.tuples("SELECT last(head ORDER BY run_id) FROM sweeps")
    files = load_files(db)
    follow_renames(db, snapshot, files, last_head)
    stored = load_stored(db)
    live = {key for key, known in stored.items() if known.live}
    if snapshot.head != last_head:
        stored |= {key: stored[key]._replace(live=False) for key in _merged(db) if key in stored}

    decisions = current_decisions(db, root)
    strays = stray_shapes(root, decisions, stored, follow_renames=not files)
    refused = {decision.id for decision in decisions if decision.decision == "dismiss"}
    findings = analysis.findings
    skipped = {file.path: file.reason for file in (*snapshot.skipped, *analysis.skipped)}
    changed = {
        path
        for path, file in files.items()
        if path not in snapshot.files or snapshot.files[path].digest != file["digest"]
    }
    if changed or strays:
        traces = [trace for own in traces_of(findings, snapshot.text) for trace in own]
        strays = follow_shapes(strays, traces, snapshot.read)
        for key in follow_sites(db, snapshot, traces, live, changed, files):
            stored[key] = stored[key]._replace(fingerprint="")
    if dismissed := dismissed_sites(db, {key: shape for key, shape in strays.items() if key in refused}):
        findings = [part for finding in findings for part in split_off_dismissed(finding, dismissed)]

    def may_move(kind: str, old: str, new: str) -> bool:
        is_alike_everywhere = analyzer_of(kind).independent_sites
        if old not in snapshot.files:
            return not is_alike_everywhere or new not in files
        # Where the old file is as it was, or was not looked at, this is a copy.
        return not is_alike_everywhere and old in changed and old not in skipped and not snapshot.scope

    ids, unchanged = recognise(db, findings, stored, strays, may_move)
    ids |= _mint_rest(findings, ids, stored, strays)
    news = {ids[index]: finding for index, finding in enumerate(findings) if index not in unchanged}
    save_findings(db, run, snapshot, news, stored)

    db.insert(
        "sightings",
        [
            {"run_id": run, "proposal_id": key, "event": "gone", "evidence_hash": stored[key].evidence_hash}
            for key in find_gone(db, snapshot, analysis, live - set(ids.values()), changed)
        ],
    )

    record_sweep_merges(db, run, root)

    history = read_history(root, cache_dir(db.path))
    save_files(
        db, snapshot, history, files, {path for (path,) in db.tuples("SELECT DISTINCT path FROM sites")}
    )
    db.execute("TRUNCATE skipped_files")
    db.insert("skipped_files", [{"path": path, "reason": skipped[path]} for path in sorted(skipped)])
    sweep = {
        "run_id": run,
        "root": str(root).encode(errors="replace").decode(),
        "root_commits": list(history.identity),
        "head": snapshot.head,
        "committed_at": history.committed_at,
        "uncommitted_files": uncommitted_files(snapshot),
        "scope": snapshot.scope,
        "kinds": [str(kind) for kind in analysis.kinds],
        "jury_configured": jury_configured,
        "shallow": history.shallow,
        "python_files": analysis.python_files,
        "python_lines": analysis.python_lines,
    }
    db.insert("sweeps", [sweep])
    _save_kinds(db, analysis.kinds)
    if news:
        apply_decisions(db, run, root, decisions)
    return run


def record_findings(db: Database, run: int, snapshot: Snapshot, findings: Sequence[Finding]) -> list[str]:
    """Add what jurors raised. Each stays until the text of one of its sites changes."""
    stored = load_stored(db)
    decisions = current_decisions(db, snapshot.root)
    strays = stray_shapes(snapshot.root, decisions, stored, follow_renames=False)
    ids, _ = recognise(db, findings, stored, strays, _never)
    ids |= _mint_rest(findings, ids, stored, strays)
    news = {}
    for index, finding in enumerate(findings):
        known = stored.get(ids[index])
        # New words about the same code would inherit the verdicts on the old ones.
        if known is None or not known.live or known.evidence_hash != finding.evidence_hash:
            news[ids[index]] = finding
    save_findings(db, run, snapshot, news, stored)
    apply_decisions(db, run, snapshot.root, decisions)
    return [ids[index] for index in range(len(findings))]


def identify(db: Database, findings: Sequence[Finding]) -> list[str | None]:
    """The id of each finding that is a known proposal and touches nothing else that was dismissed."""
    ids, _ = recognise(db, findings, load_stored(db), {}, _never)
    dismissed = dismissed_sites(db, {})
    return [
        ids.get(index) if list(split_off_dismissed(finding, dismissed)) == [finding] else None
        for index, finding in enumerate(findings)
    ]


def _save_kinds(db: Database, kinds: Sequence[str]) -> None:
    """Store what the views need to know of the analyzers that ran."""
    rows = [
        (str(analyzer.kind), analyzer.category.value, analyzer.removes_public_names)
        for analyzer in map(analyzer_of, kinds)
    ]
    stored = db.tuples("SELECT kind, category, removes_public_names FROM kinds")
    for row in rows:
        if row not in stored:
            db.execute("DELETE FROM kinds WHERE kind = ?", [row[0]])
            db.execute("INSERT INTO kinds VALUES (?, ?, ?)", list(row))


def _never(kind: str, old: str, new: str) -> bool:
    return False


def _mint_rest(
    findings: Sequence[Finding],
    ids: Mapping[int, str],
    stored: Mapping[str, Stored],
    strays: Mapping[str, Shape],
) -> dict[int, str]:
    """Return a new, unused id for each finding that has none in `ids`, by its index."""
    rest = {index: shape_of(finding) for index, finding in enumerate(findings) if index not in ids}
    return mint(rest, stored.keys() | strays.keys())


def _merged(db: Database) -> list[str]:
    """Return the proposals that are gone by a merged pull request or branch.

    One that a later commit still holds was reverted, and has returned.
    """
    rows = db.tuples(
        """
        WITH arrivals AS (
            SELECT proposal_id, max(run_id) AS arrived FROM sightings
            WHERE event IN ('new', 'returned') GROUP BY 1
        )
        SELECT proposal_id FROM pull_requests JOIN arrivals USING (proposal_id)
        GROUP BY proposal_id
        HAVING arg_max(state = 'merged' AND run_id >= arrived, pull_requests.rowid)
        UNION
        SELECT proposal_id FROM merges JOIN arrivals USING (proposal_id) WHERE run_id >= arrived
        """
    )
    return [proposal_id for (proposal_id,) in rows]
