"""How the HTML report scales: building it, opening it in Chromium, and searching it.

    python results/benchmarks/report.py

Needs the `dev` extra, and `chromium` on PATH. Each proposal has two sites of 20 lines and a diff.
"""

import random
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from sweeper.config.analysis import PathSettings
from sweeper.records import Analysis, DiffCheck, Finding, Patch
from sweeper.repo.snapshot import Snapshot, take_snapshot
from sweeper.report.page import to_page
from sweeper.store.database import open_writer
from sweeper.store.runs import finish_run
from sweeper.store.sweeps import record_sweep
from sweeper_analyzers.candidates import Candidate, Kind, Site

LINES, PER_FILE = 20, 10
TIME_A_SEARCH = """() => {
    const started = performance.now();
    document.getElementById("q").value = "module_7";
    document.getElementById("q").dispatchEvent(new Event("input"));
    document.body.offsetHeight;
    return performance.now() - started;
}"""


def path_of(number: int) -> str:
    return f"package_{number // PER_FILE % 40}/module_{number // PER_FILE}.py"


def write_repository(root: Path, count: int) -> Snapshot:
    choose = random.Random(1).randrange
    for number in range(0, count, PER_FILE):
        path = root / path_of(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = range(2 * LINES * PER_FILE)
        path.write_text("".join(f"value_{choose(999)} = compute(item_{choose(999)}, {n})\n" for n in lines))
    return take_snapshot(root, PathSettings())


def finding(number: int, snapshot: Snapshot) -> Finding:
    path, first = path_of(number), number % PER_FILE * 2 * LINES + 1
    sites = tuple(Site(path, start, start + LINES - 1, f"f_{start}") for start in (first, first + LINES))
    removed = "".join(f"-{line}\n" for line in snapshot.text(path).splitlines()[first : first + LINES])
    check = DiffCheck(rules=(4,), violations=(), promised_lines=LINES, actual_lines=LINES)
    return Finding(
        candidate=Candidate(
            kind=Kind.DUPLICATE_BLOCK,
            variant="identical",
            title=f"Merge block {number}",
            why="They are the same.",
            sites=sites,
            lines_saved=LINES,
        ),
        site_hashes=(f"{number}a", f"{number}b"),
        evidence_hash=str(number),
        patch=Patch(diff=f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{removed}", paths=(path,), check=check),
    )


def measure(count: int, folder: Path, browser: Browser) -> None:
    snapshot = write_repository(folder / "repo", count)
    findings = [finding(number, snapshot) for number in range(count)]
    analysis = Analysis(findings=findings, skipped=[], kinds=tuple(Kind), python_files=1, python_lines=1)
    with open_writer(folder / "db", snapshot.root) as db:
        finish_run(db, record_sweep(db, snapshot, analysis, jury_configured=False))

    page, report = browser.new_page(), folder / "report.html"
    started = time.perf_counter()
    size = report.write_bytes(to_page([folder / "db"]))
    built = time.perf_counter()
    page.goto(report.as_uri())
    page.wait_for_selector(".row")
    opened = time.perf_counter()
    search = page.evaluate(TIME_A_SEARCH)
    print(f"| {count:,} | {size / 1e6:.1f} | {built - started:.2f} | {opened - built:.2f} | {search:.0f} |")


if __name__ == "__main__":
    print("| Proposals | File, MB | Build, s | Open, s | Search, ms |\n|--:|--:|--:|--:|--:|")
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for proposals in (100, 1_000, 10_000):
            with tempfile.TemporaryDirectory() as scratch:
                measure(proposals, Path(scratch), chromium)
