"""Compares what a jury raised and ruled with an independent reader's labels.

    python -m results.benchmarks.verdicts sheet REPOSITORY DATABASE > sheet.txt
    python -m results.benchmarks.verdicts labels REPOSITORY DATABASE answers.jsonl >> labels.jsonl
    python -m results.benchmarks.verdicts score labels.jsonl

The sheet holds all that jurors raised or ruled on, shuffled, with no kind, author, patch or ruling.
precision-rubric.md is what the reader is told.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from results.benchmarks.precision import answered, label_of, write_sheet
from sweeper.store.database import open_reader

PROPOSALS = """
    SELECT kind, title, why, check_passed, promoted,
        if(refuted_by = 'gate', 'refuted', ruling) AS ruling,
        (SELECT count(DISTINCT juror) FROM authors WHERE authors.proposal_id = id) AS authors,
        (
            SELECT list([path, start_line::VARCHAR, end_line::VARCHAR, symbol] ORDER BY path, start_line)
            FROM sites WHERE sites.proposal_id = id
        ) AS sites
    FROM proposals WHERE kind = 'semantic' OR NOT unreviewed ORDER BY sites, kind, title
"""

Row = dict[str, Any]


def shuffled_proposals(database: Path) -> list[Row]:
    with open_reader(database) as db:
        items = db.rows(PROPOSALS)
    random.Random(0).shuffle(items)
    return items


def write_blind_sheet(repository: Path, database: Path) -> None:
    blind = [
        item | {"kind": "cleanup", "title": f"{item['title']}\n{item['why']}"}
        for item in shuffled_proposals(database)
    ]
    write_sheet(repository, blind)


def write_labels(repository: Path, database: Path, answers: Path) -> None:
    for item, answer in answered(shuffled_proposals(database), answers):
        outcome = {name: item[name] for name in ("ruling", "authors", "promoted")}
        label = label_of(repository.name, item, answer) | {"has_patch": item["check_passed"]} | outcome
        print(json.dumps(label))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def worth(labels: list[Row]) -> str:
    return share(sum(label["worth_a_pr"] for label in labels), len(labels))


def print_figures(name: str, labels: list[Row]) -> None:
    raised = [label for label in labels if label["kind"] == "semantic"]
    found = [label for label in labels if label["kind"] != "semantic"]
    print(f"\n{name}: jurors raised {len(raised)} that the analyzers missed")
    for origin, group in (("raised by jurors", raised), ("found by analyzers", found), ("both", labels)):
        upheld = [label for label in group if label["ruling"] == "upheld"]
        good = [label["ruling"] for label in group if label["worth_a_pr"] and label["ruling"]]
        print(
            f"  {origin:<20}worth a PR: {worth(group)}; of the upheld: {worth(upheld)};"
            f" good ones refuted: {share(good.count('refuted'), len(good))}"
        )
    if not raised:
        return
    alone = [label for label in raised if label["authors"] == 1]
    together = [label for label in raised if label["authors"] > 1]
    print(f"  worth a PR if one juror raised it: {worth(alone)}; if several did: {worth(together)}")
    # A refuted proposal promotes no file, so counting those would flatter promotion.
    backlog = [label for label in labels if label["ruling"] != "refuted"]
    promoted = [label for label in backlog if label["promoted"]]
    rest = [label for label in backlog if not label["promoted"]]
    print(f"  worth a PR in the backlog, in promoted files: {worth(promoted)}; in the rest: {worth(rest)}")


def score(labels: Path) -> None:
    rows = [json.loads(line) for line in labels.read_text(encoding="utf-8").splitlines()]
    for release in sorted({row["release"] for row in rows}):
        print_figures(release, [row for row in rows if row["release"] == release])
    print_figures("all", rows)
    for ruling in sorted({row["ruling"] for row in rows}, key=str):
        ruled = [row for row in rows if row["ruling"] == ruling]
        print(f"  {ruling or 'unreviewed':<20}worth a PR: {worth(ruled)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for name, function, paths in (
        ("sheet", write_blind_sheet, ["repository", "database"]),
        ("labels", write_labels, ["repository", "database", "answers"]),
        ("score", score, ["labels"]),
    ):
        command = commands.add_parser(name)
        command.set_defaults(function=function)
        for path in paths:
            command.add_argument(path, type=Path)
    options = vars(parser.parse_args())
    options.pop("function")(**options)


if __name__ == "__main__":
    main()
