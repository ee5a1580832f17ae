"""Times sweeps of a repository against libcst's bare parse, vulture and jscpd, all in one run.

    python -m results.benchmarks.speed REPOSITORY [--ray] [--repeats N]

Needs Linux, and `sweeper`, `vulture` and `jscpd` on PATH. The repository is cloned, and left as it was.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path


def parse(path: Path) -> None:
    import libcst

    with suppress(Exception):
        libcst.parse_module(path.read_bytes())


def bare_parse(repo: Path) -> float:
    started = time.perf_counter()
    with ProcessPoolExecutor() as pool:
        list(pool.map(parse, sorted(repo.rglob("*.py")), chunksize=16))
    return time.perf_counter() - started


def memory_of(pid: int) -> int:
    """The resident bytes of a process and all its descendants."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = (each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children"))
        return pages * 4096 + sum(memory_of(int(child)) for child in " ".join(children).split())
    return 0


def run(*command: object, must_pass: bool = True, show_stages: bool = False) -> tuple[float, int]:
    """Seconds, and the peak of memory for all processes together."""
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=None if show_stages else subprocess.DEVNULL
    )
    while process.returncode is None:
        peak = max(peak, memory_of(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
    if must_pass and process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return time.perf_counter() - started, peak


def change_files(repo: Path, rng: random.Random, share: float = 0.01) -> None:
    """Add a function to a share of the files, and at least to one."""
    files = sorted(repo.rglob("*.py"))
    for path in rng.sample(files, max(1, int(len(files) * share))):
        with path.open("ab") as file:
            file.write(b"\n\ndef added_%d(value):\n    return value\n" % rng.randrange(10**9))


def time_check(repo: Path, swept: Path, rng: random.Random, repeats: int) -> tuple[float, float]:
    """Return the seconds to check one changed file with no cache, and with that of a sweep of the base."""

    def check(db: Path) -> float:
        subprocess.run(["git", "-C", repo, "checkout", "--quiet", "."], check=True)
        change_files(repo, rng, share=0)
        return run("sweeper", "check", repo, "--base", "HEAD", "--db", db)[0]

    cold = [check(swept.with_name(f"cold-{number}.duckdb")) for number in range(repeats)]
    return statistics.median(cold), statistics.median(check(swept) for _ in range(repeats))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--ray", action="store_true", help="also time --ray local")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    def median(measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(options.repeats))

    with tempfile.TemporaryDirectory() as scratch:
        repo, rng = Path(scratch, "repo"), random.Random(1)
        subprocess.run(["git", "clone", "--quiet", options.repository, repo], check=True)
        parsing = median(lambda: bare_parse(repo))
        vulture = median(lambda: run("vulture", repo, must_pass=False)[0])
        jscpd = median(lambda: run("jscpd", "--format", "python", "--silent", repo)[0])
        print(f"bare parse {parsing:.2f} s, vulture {vulture:.2f} s, jscpd {jscpd:.2f} s")
        for engine in ([], ["--ray", "local"])[: 1 + options.ray]:
            databases = [Path(tempfile.mkdtemp(dir=scratch), "debt.duckdb") for _ in range(options.repeats)]
            firsts = [run("sweeper", "sweep", repo, "--db", db, *engine) for db in databases]
            command = ("sweeper", "sweep", repo, "--db", databases[0], *engine)
            first = statistics.median(seconds for seconds, _ in firsts)
            nightly = median(lambda command=command: change_files(repo, rng) or run(*command)[0])
            unchanged = median(lambda command=command: run(*command)[0])
            print(" ".join(engine) or "local")
            print(f"  first sweep {first:.2f} s, {first / parsing:.2f}x the bare parse", end="")
            print(f", {max(peak for _, peak in firsts) / 1e6:.0f} MB")
            for name, seconds in (("1% changed", nightly), ("nothing changed", unchanged)):
                print(f"  {name} {seconds:.2f} s, {(vulture + jscpd) / seconds:.1f}x faster than both")
            if not engine:
                cold, warm = time_check(repo, databases[-1], rng, options.repeats)
                print(f"  check with no cache {cold:.2f} s, {cold / first:.2f}x a first sweep")
                print(f"  check of one file {warm:.2f} s, {(vulture + jscpd) / warm:.1f}x faster than both")


if __name__ == "__main__":
    main()
