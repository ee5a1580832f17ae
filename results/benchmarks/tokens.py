"""Input tokens to vote on a whole backlog, against three reviewers and a judge each reading every file.

    python -m results.benchmarks.tokens REPOSITORY

Three scripted jurors and a scripted judge approve everything, in one short sentence each, so every proposal
reaches the judge and none takes a lookup or a follow-up. With --reject SHARE the jurors reject that share of
the cases, chosen by a hash of their first line, and the judge agrees. --jurors N seats fewer. The seats
are unknown models, with a window of 16,384 tokens unless --window says otherwise. File readings are off.
The server counts each request's messages and schema with cl100k_base. The baseline is the bare text of the
Python files by the same count: no prompt, line numbers or reports.
"""

import argparse
import re
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

from sweeper import pipeline
from sweeper.config.analysis import PathSettings
from sweeper.jury.provider import load_litellm
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from tests.support.jurors import JURORS, agreeable, cases_in, full_bench, holdings, role_of, votes
from tests.support.model_server import ModelServer, Request

SEATS = 4


def count(text: str) -> int:
    return len(load_litellm().encoding.encode(text, disallowed_special=()))


def rejecting(share: float, request: Request) -> dict[str, Any]:
    """Reply with approvals, but for a share of the cases."""
    is_juror = role_of(request) == "juror"
    field = "votes" if is_juror else "holdings"
    yes = agreeable(request)[field]
    no = (votes(request, "reject") if is_juror else holdings(request, "refuted"))[field]
    for index, case in enumerate(cases_in(request)):
        is_drawn = crc32(case.partition("\n")[0].encode()) / 2**32 < share
        if is_drawn if is_juror else "Report: reject" in case:
            yes[index] = no[index]
    return {field: yes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--jurors", type=int, choices=(1, 2, 3), default=3)
    parser.add_argument("--reject", type=float, default=0.0, metavar="SHARE")
    parser.add_argument("--window", type=int, metavar="TOKENS")
    options = parser.parse_args()
    snapshot = take_snapshot(options.repository, PathSettings())
    baseline = SEATS * sum(
        count(snapshot.text(path)) for path, file in snapshot.files.items() if file.is_python
    )

    with (
        ModelServer(partial(rejecting, options.reject), count_tokens=count) as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        budget = {"tokens": 10**9, "shares": {"explore": 0}}
        settings = full_bench(server, JURORS[: options.jurors], budget=budget, window=options.window)
        first, second = (
            pipeline.sweep(snapshot, Path(scratch, "db"), settings, ray=None, progress=Progress())
            for _ in "12"
        )
    assert first.jury and second.jury

    parts: Counter[str] = Counter()
    for request in server.requests:
        docket = request.messages[-1][1]
        parts["instructions and schemas"] += request.input_tokens - count(docket)
        if role_of(request) == "juror":
            for section in re.split(r"(?m)^(?=# )", docket)[1:]:
                parts[f"jurors: {section[2:].partition('.')[0]}"] += count(section)
        else:
            parts["judge: cases and reports"] += count(docket)
    used = parts.total()
    print(
        f"backlog {first.summary.backlog:,}, reviewed {first.jury.reviewed:,}, left {first.jury.deferred:,}"
    )
    print(f"{len(server.requests):,} calls, {first.jury.upheld:,} upheld")
    for part, tokens in parts.most_common():
        print(f"  {part:<30}{tokens:>12,}")
    print(f"{'Sweeper':<32}{used:>12,}")
    print(f"{'every file, four times':<32}{baseline:>12,}")
    print(f"{baseline / used:.1f}x fewer input tokens; the second night took {second.jury.tokens:,}")


if __name__ == "__main__":
    main()
