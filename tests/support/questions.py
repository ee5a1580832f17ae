"""A one-word question for a single seat, and scripts that answer it."""

from pydantic import BaseModel

KEY = "wholly-unremarkable-words"
GOOD = {"word": "yes"}


class Word(BaseModel):
    word: str


def in_turn(*answers):
    queue = list(answers)
    return lambda request: queue.pop(0) if len(queue) > 1 else queue[0]


def outcomes(client):
    return [call.outcome for call in client.calls]
