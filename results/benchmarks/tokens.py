"""Input tokens to review a whole backlog, against three reviewers and a judge each reading every file.

    python -m results.benchmarks.tokens REPOSITORY

Three scripted jurors and a scripted judge approve everything, in one short sentence each, so every proposal
reaches the judge and none takes a lookup or a follow-up. --jurors N seats fewer. The server counts each
request's messages and schema with cl100k_base. The baseline is the bare text of the Python files by the same
count: no prompt, line numbers or reports.
"""

import argparse
import re
import tempfile
from collections import Counter
from pathlib import Path

from sweeper import pipeline
from sweeper.config.analysis import PathSettings
from sweeper.jury.provider import load_litellm
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from tests.support.jurors import JURORS, agreeable, full_bench, role_of
from tests.support.model_server import ModelServer

SEATS = 4


def count(text: str) -> int:
    return len(load_litellm().encoding.encode(text, disallowed_special=()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--jurors", type=int, choices=(1, 2, 3), default=3)
    options = parser.parse_args()
    snapshot = take_snapshot(options.repository, PathSettings())
    baseline = SEATS * sum(
        count(snapshot.text(path)) for path, file in snapshot.files.items() if file.is_python
    )

    with (
        ModelServer(agreeable, count_tokens=count) as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        settings = full_bench(server, JURORS[: options.jurors], budget={"tokens": 10**9})
        first, second = (
            pipeline.sweep(snapshot, Path(scratch, "db"), settings, ray=None, progress=Progress())
            for _ in "12"
        )
    assert first.jury and second.jury

    parts: Counter[str] = Counter()
    for request in server.requests:
        role, docket = role_of(request), request.messages[-1][1]
        parts["instructions and schemas"] += request.input_tokens - count(docket)
        if role == "juror":
            for section in re.split(r"(?m)^(?=# )", docket)[1:]:
                parts[f"jurors: {section[2:].partition('.')[0]}"] += count(section)
        else:
            parts["judge: cases and reports" if role == "judge" else "high-churn files"] += count(docket)
    used = parts.total()
    print(
        f"backlog {first.summary.backlog:,}, reviewed {first.jury.reviewed:,}, left {first.jury.deferred:,}"
    )
    print(f"{len(server.requests):,} calls")
    for part, tokens in parts.most_common():
        print(f"  {part:<30}{tokens:>12,}")
    print(f"{'Sweeper':<32}{used:>12,}")
    print(f"{'every file, four times':<32}{baseline:>12,}")
    print(f"{baseline / used:.1f}x fewer input tokens; the second night took {second.jury.tokens:,}")


if __name__ == "__main__":
    main()
