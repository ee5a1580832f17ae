"""The share of the allowed concurrency that a jury uses, on a server that takes 2 s a call.

    python -m results.benchmarks.concurrency [--files 120] [--concurrency 8] [--ray local]

Three jurors and a judge share one provider. The share is the server's busy time, over the allowed calls
times the span from its first request to its last reply.
"""

import argparse
import tempfile
from pathlib import Path

from sweeper import pipeline
from sweeper.config.settings import Settings
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from tests.support.jurors import JURORS, agreeable, dead_modules
from tests.support.model_server import ModelServer
from tests.support.repos import make_repo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=120)
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--ray")
    options = parser.parse_args()

    with ModelServer(agreeable, delay=2) as server, tempfile.TemporaryDirectory() as scratch:
        settings = Settings.model_validate(
            {
                "jurors": [server.seat("openai", name) for name in JURORS],
                "judge": server.seat("openai", "judge"),
                "jury": {"concurrency": options.concurrency},
                "budget": {"tokens": 10**7},
            }
        )
        root = make_repo(scratch, dead_modules(options.files), commit=False)
        snapshot = take_snapshot(root, settings.paths)
        pipeline.sweep(snapshot, Path(scratch, "db"), settings, ray=options.ray, progress=Progress())

    calls = server.requests
    span = max(call.ended for call in calls) - min(call.started for call in calls)
    share = sum(call.ended - call.started for call in calls) / (span * options.concurrency)
    print(
        f"{len(calls)} calls in {span:.1f} s, at most {server.peak} at once of {options.concurrency} allowed"
    )
    print(f"{share:.1%} of the allowed concurrency in use")


if __name__ == "__main__":
    main()
