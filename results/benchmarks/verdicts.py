"""Compares a jury's rulings on a whole backlog with an independent reader's labels.

    python -m results.benchmarks.verdicts REPOSITORY DATABASE > sheet.txt
    python -m results.benchmarks.verdicts REPOSITORY DATABASE --answers answers.jsonl > labels.jsonl

The sheet holds every analyzer's proposal that goes to a jury, shuffled, with no patch, vote or ruling.
precision-rubric.md is what the reader is told.
"""

import argparse
import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from results.benchmarks.precision import answered, label_of, write_sheet
from sweeper.store.database import open_reader

PROPOSALS = """
    SELECT kind, title, ruling, check_passed,
        list([path, start_line::VARCHAR, end_line::VARCHAR, symbol] ORDER BY path, start_line) AS sites
    FROM proposals JOIN sites ON proposal_id = id
    WHERE kind != 'semantic' AND NOT proven AND refuted_by IS DISTINCT FROM 'gate'
    GROUP BY id, kind, title, ruling, check_passed ORDER BY sites, kind
"""


def write_labels(release: str, items: list[dict[str, Any]], answers: Path) -> None:
    labels = [
        label_of(release, item, answer) | {"has_patch": item["check_passed"], "ruling": item["ruling"]}
        for item, answer in answered(items, answers)
    ]
    print(*map(json.dumps, labels), sep="\n")
    counts = Counter((label["ruling"] or "unreviewed", label["worth_a_pr"]) for label in labels)
    for ruling in sorted({ruling for ruling, _ in counts}):
        print(f"{ruling}: {counts[ruling, True]} worth it, {counts[ruling, False]} not", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("database", type=Path)
    parser.add_argument("--answers", type=Path)
    options = parser.parse_args()
    with open_reader(options.database) as db:
        items = db.rows(PROPOSALS)
    random.Random(0).shuffle(items)
    if options.answers:
        write_labels(options.repository.name, items, options.answers)
    else:
        write_sheet(options.repository, items)


if __name__ == "__main__":
    main()
