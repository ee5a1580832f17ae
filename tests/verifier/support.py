"""Asking the verifier about files that are held in memory."""

import io
from functools import partial

from sweeper.verifier.checkout import Checkout
from sweeper.verifier.verifier import Verifier


def encoded(files):
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


def checkout_of(files):
    files = encoded(files)
    python = {path: content for path, content in files.items() if path.endswith(".py")}
    others = {path: partial(io.BytesIO, content) for path, content in files.items() if path not in python}
    return Checkout(python, others)


def doubts_about(files, change):
    (verification,) = Verifier(checkout_of(files)).verify([encoded(change)])
    assert not any("internal error" in doubt.text for doubt in verification.doubts)
    return verification.doubts
