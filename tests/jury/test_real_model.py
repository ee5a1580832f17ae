"""Opt-in: a sweep against a real model. docs/jury.md says how to get one."""

import os

import pytest

from sweeper import pipeline
from sweeper.config.settings import Settings
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import open_reader
from tests.support.jurors import dead_modules
from tests.support.repos import make_repo

ENDPOINT = os.environ.get("SWEEPER_TEST_ENDPOINT")


@pytest.mark.skipif(not ENDPOINT, reason="set SWEEPER_TEST_ENDPOINT to an OpenAI-compatible server")
def test_a_real_model_reviews_a_small_repository(tmp_path):
    seat = {"model": "openai/local", "api_base": ENDPOINT}
    settings = Settings(
        jurors=[{**seat, "persona": "behaviour"}, {**seat, "persona": "maintenance"}],
        judge=seat,
        analysis={"disable": ["semantic"]},
        budget={"tokens": 80_000},
        jury={"concurrency": 1, "lookup_turns": 0, "timeout": 900},
    )
    snapshot = take_snapshot(make_repo(tmp_path, dead_modules(1)), settings.paths)
    result = pipeline.sweep(snapshot, tmp_path / "db", settings, ray=None, progress=Progress())
    with open_reader(tmp_path / "db") as db:
        print(*db.rows("FROM opinions"), *db.rows("FROM rulings"), *db.rows("FROM calls"), sep="\n")
        assert db.tuples("SELECT count(DISTINCT juror) FROM opinions") == [(2,)]
        [(reported,)] = db.tuples("SELECT sum(input_tokens + output_tokens) FROM calls")
    assert result.jury.reviewed == 1
    assert 0 < reported == result.jury.tokens <= 80_000
