"""Findings as rows, and back."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from sweeper.records import DiffCheck, Finding
from sweeper.rules.catalogue import RAN_RULE
from sweeper.store.database import Database, Row
from sweeper.store.identity import Mark, Shape, lineage
from sweeper.store.moves import Trace
from sweeper.store.patches import doubt_keys, patch_columns
from sweeper_analyzers.candidates import Kind, Site

if TYPE_CHECKING:
    from sweeper.repo.snapshot import Snapshot

_LINES_OF_CODE_KEPT = 600
_decode = msgspec.json.Decoder(Finding).decode


class Stored(NamedTuple):
    """Enough of a known proposal to tell whether tonight changes it."""

    lineage: str
    fingerprint: str
    evidence_hash: str
    checked_digest: str
    checked_run: int
    live: bool


def digest(value: object) -> str:
    return blake2b(msgspec.msgpack.encode(value), digest_size=8).hexdigest()


def load_stored(db: Database) -> dict[str, Stored]:
    """Return by id what is needed to recognise each stored finding, and whether it is still live."""
    rows = db.tuples(
        """
        SELECT proposal_id, kind, fingerprint, evidence_hash, checked_digest, checked_run, live
        FROM findings
        JOIN (SELECT proposal_id, arg_max(event, rowid) != 'gone' AS live FROM sightings GROUP BY 1)
        USING (proposal_id)
        ORDER BY proposal_id
        """
    )
    return {row[0]: Stored(lineage(row[1]), *row[2:]) for row in rows}


def load_seen_running(db: Database) -> dict[tuple[str, str], str]:
    """Return the evidence against each finding that coverage data refutes, by its home and evidence hash."""
    rows = db.tuples(
        """
        SELECT path, evidence_hash, gate_refutations.evidence
        FROM gate_refutations JOIN findings USING (proposal_id, evidence_hash) JOIN sites USING (proposal_id)
        WHERE rule = ? AND run_id = checked_run AND ordinal = 1
        """,
        [RAN_RULE],
    )
    return {(path, evidence_hash): evidence for path, evidence_hash, evidence in rows}


def load_shapes(db: Database, stored: Mapping[str, Stored]) -> dict[str, Shape]:
    """Load proposals' shapes in the order of the code, so that look-alikes pair off first with first."""
    if not stored:
        return {}
    marks = defaultdict(list)
    for proposal_id, *mark in db.tuples(
        "SELECT proposal_id, path, coalesce(symbol, ''), body_hash FROM sites"
        " WHERE proposal_id IN (SELECT unnest(?)) ORDER BY ordinal, path, start_line, proposal_id",
        [list(stored)],
    ):
        marks[proposal_id].append(Mark(*mark))
    return {key: Shape(stored[key].lineage, tuple(found), stored[key].live) for key, found in marks.items()}


def load_traces(db: Database, ids: Collection[str]) -> dict[str, list[Trace]]:
    """Return the stored sites of proposals, with their code, by id and in order."""
    traces = defaultdict(list)
    for proposal_id, kind, code, *mark in db.tuples(
        "SELECT proposal_id, kind, code, path, coalesce(symbol, ''), body_hash"
        " FROM sites JOIN findings USING (proposal_id)"
        " WHERE proposal_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY proposal_id, ordinal",
        [list(ids)],
    ):
        traces[proposal_id].append(Trace(lineage(kind), Mark(*mark), code, proposal=proposal_id))
    return traces


def load_findings(db: Database, ids: Collection[str]) -> dict[str, Finding]:
    """Rebuild the whole `Finding` of each given proposal from its rows, by id."""
    rows = db.tuples(
        """
        SELECT proposal_id, title, why, evidence, diff, record, places, bodies
        FROM findings JOIN (
            SELECT
                proposal_id,
                list((path, start_line, end_line, coalesce(symbol, '')) ORDER BY ordinal) AS places,
                list(body_hash ORDER BY ordinal) AS bodies
            FROM sites WHERE proposal_id IN (SELECT unnest(?::VARCHAR[])) GROUP BY 1
        ) USING (proposal_id)
        """,
        [list(ids)],
    )
    findings = {}
    for proposal_id, title, why, evidence, diff, record, places, bodies in rows:
        rest = _decode(record)
        sites = tuple(Site(*place) for place in places)
        findings[proposal_id] = replace(
            rest,
            candidate=replace(rest.candidate, title=title, why=why, evidence=tuple(evidence), sites=sites),
            site_hashes=tuple(bodies),
            patch=rest.patch and replace(rest.patch, diff=diff),
        )
    return findings


def save_findings(
    db: Database,
    run: int,
    snapshot: "Snapshot",
    findings: Mapping[str, Finding],
    stored: Mapping[str, Stored],
) -> None:
    """Replace what is known of these proposals, adding to their history only what is news."""
    lines_of = cache(lambda path: snapshot.text(path).split("\n"))
    tables: dict[str, list[Row]] = defaultdict(list)
    for proposal_id, finding in findings.items():
        before = stored.get(proposal_id)
        fact = {"run_id": run, "proposal_id": proposal_id, "evidence_hash": finding.evidence_hash}
        if before is None:
            tables["sightings"].append({**fact, "event": "new"})
        elif not before.live:
            tables["sightings"].append({**fact, "event": "returned"})
        elif before.evidence_hash != finding.evidence_hash:
            tables["sightings"].append({**fact, "event": "changed"})

        checked = _checked_digest(finding)
        checked_run = before.checked_run if before and before.checked_digest == checked else run
        if checked_run == run:
            tables["gate_refutations"] += [
                {**fact, "rule": int(refutation.rule), "evidence": refutation.evidence}
                for refutation in finding.refutations
            ]
            if finding.patch:
                tables["diff_checks"].append({**fact, **check_row("codemod", finding.patch.check)})

        tables["findings"].append(
            {
                **_row(finding),
                "proposal_id": proposal_id,
                "checked_run": checked_run,
                "checked_digest": checked,
            }
        )
        # A juror's finding is found again by its whole text.
        kept = None if finding.candidate.kind == Kind.SEMANTIC else _LINES_OF_CODE_KEPT
        for index, site in enumerate(finding.candidate.sites):
            lines = lines_of(site.path)[site.start_line - 1 : site.end_line]
            tables["sites"].append(
                {
                    **msgspec.structs.asdict(site),
                    "symbol": site.symbol or None,
                    "proposal_id": proposal_id,
                    "ordinal": index + 1,
                    "body_hash": finding.site_hashes[index],
                    "code": "\n".join(lines[:kept]),
                    "end_column": len(lines[-1]) + 1 if lines else 1,
                }
            )

    if replaced := [proposal_id for proposal_id in findings if proposal_id in stored]:
        for table in ("findings", "sites"):
            db.execute(f"DELETE FROM {table} WHERE proposal_id IN (SELECT unnest(?))", [replaced])
            _reclaim(db, table)
    for table, rows in tables.items():
        db.insert(table, rows)


def _checked_digest(finding: Finding) -> str:
    """Digest what the rules say of a finding. A new digest gives a patch that failed its tests another try.

    So the verifier's sentences are left out: they change whenever a line that they name shifts.
    """
    check = None
    if finding.patch:
        check = msgspec.structs.asdict(finding.patch.check)
        del check["verification"]
    return digest((finding.evidence_hash, finding.refutations, check))


def _reclaim(db: Database, table: str) -> None:
    """Rewrite a table that has many deleted rows.

    DuckDB keeps the space of deleted rows until all their neighbours go too.
    """
    if db.tuples(f"SELECT max(rowid) - min(rowid) > 1.3 * count(*) + 100 FROM {table}") == [(True,)]:
        db.execute(
            f"CREATE TEMP TABLE kept AS FROM {table}; TRUNCATE {table}; CHECKPOINT;"
            f" INSERT INTO {table} FROM kept; DROP TABLE kept"
        )


def record_check(
    db: Database, run: int, proposal_id: str, evidence_hash: str, stage: str, check: DiffCheck
) -> None:
    """Store the result of a diff check.

    A failure takes `ready` away, until that stage passes, the code changes or a person reopens it.
    """
    fact = {"run_id": run, "proposal_id": proposal_id, "evidence_hash": evidence_hash}
    db.insert("diff_checks", [{**fact, **check_row(stage, check)}])


def check_row(stage: str, check: DiffCheck) -> Row:
    """Return a check's own columns of a `diff_checks` row."""
    broken = [int(violation.rule) for violation in check.violations]
    return {
        "stage": stage,
        "outcome": "passed" if check.passed else "failed",
        "rule": broken[0] if broken else None,
        "evidence": "\n".join(violation.evidence for violation in check.violations) or None,
        "rules_checked": [int(rule) for rule in check.rules],
        "rules_broken": sorted(set(broken)),
        "promised_lines": check.promised_lines,
        "actual_lines": check.actual_lines,
        "public_names_lost": list(check.public_names_lost),
        "doubt_keys": sorted(doubt_keys(check)),
    }


def _row(finding: Finding) -> Row:
    """Return a finding's own columns of a `findings` row."""
    candidate, patch = finding.candidate, finding.patch
    return {
        "kind": str(candidate.kind),
        "variant": candidate.variant,
        "title": candidate.title,
        "why": candidate.why,
        "evidence": list(candidate.evidence),
        "estimated_lines": candidate.lines_saved,
        "strength": float(candidate.strength),
        "probable_bug": candidate.probable_bug,
        "declined": "" if patch else finding.declined or candidate.declined,
        "evidence_hash": finding.evidence_hash,
        "diff": patch and patch.diff,
        "patch_paths": patch and list(patch.paths),
        "proven": bool(patch and patch.proven),
        **(patch_columns(patch) if patch else {}),
        "fingerprint": digest(finding),
        "record": replace(
            finding,
            candidate=replace(candidate, title="", why="", evidence=(), sites=()),
            site_hashes=(),
            patch=patch and replace(patch, diff=""),
        ),
    }
