"""A year of nights on a large backlog: the size of the file, and the time to write and read it.

    python results/benchmarks/nights.py [--nights 365] [--findings 3000] [--db FILE]

The findings are generated, so only the store is timed. Each night 1% of the files change: their findings
shift, a third of those are edited and go before three jurors and a judge again, and a tenth are replaced.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from hashlib import sha256
from pathlib import Path

from sweeper.config.analysis import PathSettings
from sweeper.records import Analysis, DiffCheck, Finding, Patch
from sweeper.repo.snapshot import Snapshot, take_snapshot
from sweeper.store.database import Database, open_reader, open_writer
from sweeper.store.runs import finish_run
from sweeper.store.sweeps import record_sweep
from sweeper_analyzers.candidates import Candidate, Kind, Plan, Site

PER_FILE = 3
KINDS = (Kind.DUPLICATE_FUNCTION, Kind.DEAD_CODE, Kind.DUPLICATE_BLOCK)
chance = random.Random(1)
WORDS = ["".join(chance.choices("etaoinshrdlucm_", k=chance.randint(3, 10))) for _ in range(3000)]


def words(count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


class SyntheticModule:
    def __init__(self, root: Path, number: int) -> None:
        self.root, self.path = root, f"package{number % 40}/module{number}.py"
        self.header = 0
        self.names = [self.new_name() for _ in range(PER_FILE)]
        self.bodies = [self.new_body() for _ in range(PER_FILE)]
        (root / self.path).parent.mkdir(exist_ok=True)
        self.save()

    def new_name(self) -> str:
        return words(3).replace(" ", "_")

    def new_body(self) -> list[str]:
        return [f"    {words(5)}" for _ in range(12)]

    def change(self) -> None:
        self.header += 1
        for slot in range(PER_FILE):
            luck = chance.random()
            if luck < 0.1:
                self.names[slot] = self.new_name()
            if luck < 0.43:
                self.bodies[slot] = self.new_body()
        self.save()

    def save(self) -> None:
        lines = ["#"] * self.header + [line for body in self.bodies for line in body * 2]
        (self.root / self.path).write_text("\n".join(lines))
        self.findings = [self.finding(slot) for slot in range(PER_FILE)]

    def finding(self, slot: int) -> Finding:
        name, body, start = self.names[slot], self.bodies[slot], self.header + 24 * slot + 1
        copies = range(1 if KINDS[slot] == Kind.DEAD_CODE else 2)
        digest = sha256(repr(body).encode()).hexdigest()[:32]
        check = DiffCheck(rules=(3, 4, 5, 6, 7, 8), violations=(), promised_lines=10, actual_lines=11)
        diff = f"--- a/{self.path}\n+++ b/{self.path}\n@@ -{start},24 +{start},12 @@\n" + "\n-".join(body * 2)
        candidate = Candidate(
            kind=KINDS[slot],
            variant="identical",
            title=f"Merge the copies of {name}",
            why="A fix made to one copy will be missed in the other.",
            sites=tuple(Site(self.path, start + 12 * n, start + 12 * n + 11, f"{name}{n}") for n in copies),
            lines_saved=11,
            evidence=(f"{name} has the same body as its copy.",),
            plan=Plan((self.path,), 10, name.encode() * 4),
        )
        return Finding(
            candidate=candidate,
            site_hashes=tuple(digest for _ in copies),
            evidence_hash=digest,
            patch=Patch(diff=diff, paths=(self.path,), check=check),
        )


def review(db: Database, run: int) -> None:
    """What a jury with the budget for 30 proposals a night would add."""
    due = db.rows(
        "SELECT id AS proposal_id, evidence_hash, home AS path FROM backlog WHERE unreviewed LIMIT 30"
    )
    seats = [{"run_id": run, "model": f"model-{number}"} for number in range(4)]
    vote = {"verdict": "approve", "said": "approve"}
    db.insert(
        "opinions",
        [
            {**row, **seat, **vote, "juror": seat["model"], "family": seat["model"]}
            | {"reason": words(25), "answers": [words(15) for _ in range(3)]}
            for row in due
            for seat in seats[:3]
        ],
    )
    ruling = {"run_id": run, "judge": "model-3", "outcome": "upheld", "rounds": 1}
    db.insert(
        "rulings",
        [
            {"proposal_id": row["proposal_id"], "evidence_hash": row["evidence_hash"], **ruling}
            | {"reason": words(25), "trail": [words(40)]}
            for row in due
        ],
    )
    call = {"stage": "jury", "outcome": "ok", "cached": False}
    tokens = {"input_tokens": 3000, "output_tokens": 300, "charged_tokens": 3300}
    db.insert(
        "calls",
        [
            {**seat, **call, **tokens, "seat": seat["model"], "request_hash": chance.randbytes(32).hex()}
            for _ in due
            for seat in seats
        ],
    )


def night(db_path: Path, snapshot: Snapshot, modules: list[SyntheticModule], *, jury: bool) -> float:
    findings = [finding for module in modules for finding in module.findings]
    analysis = Analysis(findings=findings, skipped=[], kinds=KINDS, python_files=len(modules), python_lines=0)
    started = time.perf_counter()
    with open_writer(db_path, snapshot.root) as db:
        run = record_sweep(db, snapshot, analysis, jury_configured=True)
        if jury:
            review(db, run)
        finish_run(db, run)
    return time.perf_counter() - started


def command(*arguments: str) -> float:
    times = []
    for _ in range(7):
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--findings", type=int, default=3000)
    parser.add_argument("--db", type=Path, help="Keep the database in this new file.")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        root, db = Path(scratch, "repo"), options.db or Path(scratch, "nights.duckdb")
        root.mkdir()
        modules = [SyntheticModule(root, number) for number in range(options.findings // PER_FILE)]
        print("night  file MB  store s  store s when nothing changed")
        for number in range(1, options.nights + 1):
            for module in chance.sample(modules, max(1, len(modules) // 100)):
                module.change()
            snapshot = take_snapshot(root, PathSettings())
            seconds = night(db, snapshot, modules, jury=True)
            if number in (1, 2, 30, 100, 200, options.nights):
                quiet = min(night(db, snapshot, modules, jury=False) for _ in range(3))
                print(f"{number:5}  {db.stat().st_size / 1e6:7.1f}  {seconds:7.2f}  {quiet:7.2f}", flush=True)

        with open_reader(db) as database:
            [(best, listed)] = database.tuples("SELECT arg_min(id, rank), count(*) FROM backlog")
            [(ever, opinions)] = database.tuples(
                "SELECT count(*), (SELECT count(*) FROM opinions) FROM proposals"
            )
        print(f"\n{listed:,} proposals in the backlog, {ever:,} ever, {opinions:,} opinions")
        floor = command("-c", "import duckdb; duckdb.sql('SELECT 1').fetchall()")
        print(f"{floor:.2f} s  Python importing DuckDB and running SELECT 1")
        query = "SELECT kind, sum(lines_saved) FROM backlog GROUP BY kind"
        for arguments in (["backlog"], ["sql", query], ["sql", "FROM trend"], ["show", best]):
            seconds = command("-m", "sweeper", *arguments, "--db", str(db))
            print(f"{seconds:.2f} s  {seconds / floor:.1f}x  sweeper {' '.join(arguments)}")


if __name__ == "__main__":
    main()
