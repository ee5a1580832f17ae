"""Makes a blind sheet of a backlog's best proposals for an independent reader, and scores the answers.

    python -m results.benchmarks.precision REPOSITORY DATABASE... > sheet.txt
    python -m results.benchmarks.precision REPOSITORY DATABASE... --answers answers.jsonl > labels.jsonl

The sheet holds each database's top 30, and a seeded random sample of up to 20 proposals of each kind given
with --sample. They are shuffled, with no rank or strength. `--top 0` leaves only the samples, for kinds that
are too rare to judge on a few projects. Give several databases of one repository to compare versions of
Sweeper under one reader. precision-rubric.md is what the reader is told.
"""

import argparse
import json
import random
import sys
from pathlib import Path
from typing import Any

from sweeper.store.database import open_reader
from sweeper_analyzers.text import decode

TOP, SAMPLE_SIZE, SITES_SHOWN, LINES_SHOWN = 30, 20, 3, 50
SAMPLED_KINDS = ["dead-module", "test-only", "dead-branch"]
PROPOSALS = """
    SELECT rank, kind, any_value(title) AS title,
        list([path, start_line::VARCHAR, end_line::VARCHAR, symbol] ORDER BY path, start_line) AS sites
    FROM backlog JOIN sites ON proposal_id = id GROUP BY rank, kind ORDER BY rank
"""


def sample(databases: list[Path], kinds: list[str], top: int = TOP) -> list[dict[str, Any]]:
    """Return each chosen proposal once, with its rank in each database, and whether it was drawn there."""
    chosen: dict[str, dict[str, Any]] = {}
    for number, path in enumerate(databases):
        with open_reader(path) as db:
            rows = db.rows(PROPOSALS)
        drawn = []
        for kind in kinds:
            of_kind = [row for row in rows if row["kind"] == kind]
            drawn += random.Random(0).sample(of_kind, min(SAMPLE_SIZE, len(of_kind)))
        for row in rows[:top] + drawn:
            blank = {"ranks": [None] * len(databases), "drawn": [False] * len(databases)}
            item = chosen.setdefault(f"{row['kind']}{row['sites']}", row | blank)
            item["ranks"][number], item["drawn"][number] = row["rank"], row in drawn
    return random.Random(0).sample(list(chosen.values()), len(chosen))


def write_sheet(repository: Path, items: list[dict[str, Any]]) -> None:
    for key, item in enumerate(items, 1):
        print(f"\n## {key} [{item['kind']}] {item['title']}")
        for number, (path, start, end, symbol) in enumerate(item["sites"]):
            print(f"@ {path}:{start}-{end} {symbol or '(the whole file)'}")
            if number < SITES_SHOWN:
                lines = decode((repository / path).read_bytes()).split("\n")[int(start) - 1 : int(end)]
                print(*lines[:LINES_SHOWN], *["[more lines]"][: len(lines) > LINES_SHOWN], sep="\n")


def answered(items: list[dict[str, Any]], answers: Path) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Each item of a sheet with the reader's answer."""
    by_key = {each["key"]: each for each in map(json.loads, answers.read_text(encoding="utf-8").splitlines())}
    return [(item, by_key[key]) for key, item in enumerate(items, 1)]


def label_of(release: str, item: dict[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    return {
        "release": release,
        "kind": item["kind"],
        "sites": [f"{path}:{start}" for path, start, *_ in item["sites"][:SITES_SHOWN]],
        "labelled_by": "model",
        "worth_a_pr": answer["worth"],
        "reason": answer["reason"],
    }


def write_labels(release: str, items: list[dict[str, Any]], answers: Path, top: int) -> None:
    labels: list[dict[str, Any]] = [
        label_of(release, item, answer)
        | {"ranks": item["ranks"], "drawn": item["drawn"], "live": answer.get("live")}
        for item, answer in answered(items, answers)
    ]
    print(*map(json.dumps, labels), sep="\n")
    for number in range(len(items[0]["ranks"])):
        offered = [label for label in labels if label["ranks"][number]]
        if best := [label["worth_a_pr"] for label in offered if label["ranks"][number] <= top]:
            print(f"{release}: {sum(best)} of the top {len(best)} worth it", file=sys.stderr)
        drawn = [label for label in offered if label["drawn"][number]]
        for kind in sorted({label["kind"] for label in drawn}):
            of_kind = [label for label in drawn if label["kind"] == kind]
            right = sum(label["live"] is False for label in of_kind)
            worth = sum(label["worth_a_pr"] for label in of_kind)
            print(f"{release}: {right} of {len(of_kind)} {kind} right, {worth} worth it", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("databases", type=Path, nargs="+")
    parser.add_argument("--answers", type=Path)
    parser.add_argument("--sample", nargs="+", default=SAMPLED_KINDS, metavar="KIND")
    parser.add_argument("--top", type=int, default=TOP)
    options = parser.parse_args()
    items = sample(options.databases, options.sample, options.top)
    if options.answers:
        write_labels(options.repository.name, items, options.answers, options.top)
    else:
        write_sheet(options.repository, items)


if __name__ == "__main__":
    main()
