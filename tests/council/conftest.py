import re

import pytest

from sweeper.jury import client
from tests.support.benches import Desk
from tests.support.repos import run_git, write_files

CART = "def total(prices):\n    return sum(prices)\n"


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0.001)


class Changed(Desk):
    """A repository with an uncommitted change to review."""

    def __init__(self, tmp_path, monkeypatch):
        files = {"cart.py": CART, "till.py": "from cart import total\n\nprint(total(generate_prices()))\n"}
        super().__init__(tmp_path, monkeypatch, files)
        write_files(self.root, {"cart.py": CART.replace("sum(prices)", "sum(prices[1:])")})

    @property
    def diff(self):
        return run_git(self.root, "diff") + "\n"

    def review(self, *more, question="Is this safe?"):
        return self.run("review", question, *more, stdin=self.diff)

    @staticmethod
    def id_of(result):
        return re.search(r"--resume (\w+)", result.stderr)[1]

    def trail(self, kind):
        return self.sql(f"SELECT speaker, text FROM remarks WHERE kind = '{kind}' ORDER BY run_id, ordinal")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Changed(tmp_path, monkeypatch)
