import pytest

from sweeper.engine import open_engine
from sweeper.jury import client


@pytest.fixture(scope="session")
def engine():
    with open_engine(None) as engine:
        yield engine


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0.001)
