"""Sweeps a folder of real releases and a tenth of it, and compares time and memory stage by stage.

    python -m results.benchmarks.scaling RELEASES

RELEASES holds one unpacked release in each subfolder. They are split into ten parts of about equal size, and
the tenth is the mean of three of those.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from results.benchmarks.speed import run


def python_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*.py") if path.is_file())


def measure(releases: list[Path]) -> tuple[int, float, int, float]:
    """Lines, the first sweep's seconds and bytes, and the seconds of a sweep after one file changed."""
    with tempfile.TemporaryDirectory() as scratch:
        repo, db = Path(scratch, "repo"), Path(scratch, "debt.duckdb")
        for release in releases:
            shutil.copytree(
                release, repo / release.name, symlinks=True, ignore=shutil.ignore_patterns(".git")
            )
        seconds, memory = run("sweeper", "sweep", repo, "--db", db, show_stages=True)
        (repo / "added.py").write_text("print()\n")
        again, _ = run("sweeper", "sweep", repo, "--db", db)
        query = ["sweeper", "sql", "--db", str(db), "--format", "json", "SELECT python_lines FROM sweeps"]
        lines = json.loads(subprocess.run(query, capture_output=True, check=True).stdout)[0]["python_lines"]
    print(f"{lines:,} lines: first sweep {seconds:.1f} s, {memory / 1e6:,.0f} MB; next sweep {again:.1f} s")
    return lines, seconds, memory, again


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("releases", type=Path)
    sizes = {each: python_bytes(each) for each in sorted(parser.parse_args().releases.iterdir())}
    parts: list[list[Path]] = [[] for _ in range(10)]
    for release in sorted(sizes, key=sizes.__getitem__, reverse=True):
        min(parts, key=lambda part: sum(map(sizes.__getitem__, part))).append(release)
    samples = [measure(part) for part in parts[1::3]]
    tenth = [sum(column) / len(samples) for column in zip(*samples, strict=True)]
    ratios = (whole / part for whole, part in zip(measure(list(sizes)), tenth, strict=True))
    print("{:.1f}x the lines: {:.1f}x the time, {:.1f}x the memory, {:.1f}x the next sweep".format(*ratios))


if __name__ == "__main__":
    main()
