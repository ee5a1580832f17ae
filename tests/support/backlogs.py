"""Backlogs made from findings that a test spells out, in a real repository and database."""

from hashlib import sha256

from sweeper.config.analysis import PathSettings
from sweeper.records import Analysis, DiffCheck, Finding, Patch, Refutation
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import default_path, open_reader, open_writer
from sweeper.store.runs import finish_run, start_run
from sweeper.store.sweeps import record_sweep
from sweeper.verifier.result import Doubt, Verification
from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site


def doubt(key, path="b.py", line=1):
    return Doubt(path=path, line=line, text=f"`{key}` is named in `{path}:{line}`.", key=key)


def check(*broken, lines=3, lost=(), doubts=(), removes=True, names=()):
    violations = tuple(Refutation(rule, f"breaks rule {rule}") for rule in broken)
    return DiffCheck(
        rules=(4, 5, 7),
        violations=violations,
        promised_lines=1,
        actual_lines=lines,
        public_names_lost=lost,
        verification=Verification(
            doubts=tuple(doubts), shown=("Nothing names it.",), only_removes=removes, new_names=names
        ),
    )


PASSED = check()


def deletion(path, symbol, line=100):
    """By default it lies below every site, so that no dismissal stands in its way."""
    return f"--- a/{path}\n+++ b/{path}\n@@ -{line},2 +{line} @@\n-def {symbol}(): ...\n kept\n"


def finding(*sites, kind="dead-code", checked=PASSED, proven=False, refuted=(), diff=None, **fields):
    """Each site is `path:symbol`, then optionally `:body` and `:line`. `checked=None` means no patch."""
    places, bodies = [], []
    for site in sites:
        path, symbol, body, line = [*site.split(":"), "", ""][:4]
        places.append(Site(path, int(line or 1), int(line or 1) + 1, symbol))
        bodies.append(body or symbol)
    paths = tuple(sorted({place.path for place in places}))
    diff = diff or deletion(paths[0], places[0].symbol)
    described = {"title": f"Remove {places[0].symbol}", "why": "Nothing uses it.", "lines_saved": 3, **fields}
    plan = checked and Plan(paths, 1, b"\x00orders", proven)
    return Finding(
        candidate=Candidate(kind=kind, variant="plain", sites=tuple(places), plan=plan, **described),
        site_hashes=tuple(bodies),
        evidence_hash=sha256(repr(bodies).encode()).hexdigest()[:16],
        refutations=tuple(Refutation(rule, f"breaks rule {rule}") for rule in refuted),
        patch=checked and Patch(diff=diff, paths=paths, check=checked, proven=proven),
    )


class Backlog:
    def __init__(self, root, db=None):
        self.root = root
        self.db = db or default_path(root)

    def snapshot(self, scope=""):
        return take_snapshot(self.root / scope, PathSettings())

    def sweep(self, *findings, jury=False, scope="", skipped=(), kinds=tuple(Kind)):
        analysis = Analysis(
            findings=list(findings), skipped=list(skipped), kinds=kinds, python_files=1, python_lines=10
        )
        with open_writer(self.db, self.root) as db:
            return finish_run(db, record_sweep(db, self.snapshot(scope), analysis, jury_configured=jury))

    def rows(self, sql, *params):
        with open_reader(self.db) as db:
            return db.rows(sql, params)

    def column(self, name="status"):
        """One column of `proposals`, by title."""
        return {row["title"]: row[name] for row in self.rows("FROM proposals")}

    def only(self):
        [row] = self.rows("FROM proposals")
        return row

    def add(self, table, title, **values):
        """Add a row to a table of the jury's or the batcher's, about the proposal as it now is."""
        with open_writer(self.db, self.root) as db:
            [row] = db.rows(
                "SELECT proposal_id, evidence_hash, home AS path, findings.patch_digest, doubt_keys"
                " FROM findings JOIN (SELECT id AS proposal_id, home FROM proposals) USING (proposal_id)"
                " WHERE title = ?",
                [title],
            )
            row |= {"run_id": start_run(db, "test"), **values}
            blanks = {"VARCHAR": "", "JSON": "[]", "BOOLEAN": False}
            columns = db.tuples('SELECT name, type, "notnull" FROM pragma_table_info(?)', [table])
            filled = {
                name: row.get(name, blanks.get(of, 0) if needed else None) for name, of, needed in columns
            }
            db.insert(table, [filled])
