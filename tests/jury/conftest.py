import asyncio

import pytest

from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.jury import client
from sweeper.jury.client import Client, Prompt, system, user
from sweeper.jury.ledger import NoAnswer
from sweeper.jury.roster import seat_roster
from tests.support.questions import KEY, Word


@pytest.fixture(scope="session")
def engine():
    with open_engine(None) as engine:
        yield engine


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(client, "BACKOFF_SECONDS", 0.001)


@pytest.fixture
def ask(engine, tmp_path, monkeypatch):
    """Puts questions to one seat; returns the client and each reply or failure."""
    monkeypatch.setenv("TEST_KEY", KEY)

    def ask(seat, questions=("?",), run=1, together=False, **settings):
        settings = Settings(jurors=[{"api_key_env": "TEST_KEY", **seat}], **settings)
        client = Client(settings, engine, tmp_path, run)
        member = seat_roster(settings).jurors[0]

        async def one(question):
            try:
                return await client.ask(member, Prompt("jury", [system("Answer."), user(question)], Word, 50))
            except NoAnswer as failure:
                return failure

        async def each():
            if together:
                return await asyncio.gather(*map(one, questions))
            return [await one(question) for question in questions]

        return client, asyncio.run(each())

    return ask
