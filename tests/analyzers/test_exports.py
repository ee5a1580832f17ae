import pytest

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.rewriting.exports import without_exports
from sweeper_analyzers.rewriting.source import Source


def without_old(entries):
    source = Source("a.py", f"__all__ = {entries}\n".encode())
    return without_exports(source, ["old"]).content.decode().removeprefix("__all__ = ").rstrip()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('["old"]', "[]"),
        ('("old",)', "()"),
        ('"old",', "()"),
        ('["old", "a"]', '["a"]'),
        ('["a", "old", "b"]', '["a", "b"]'),
        ('("old", "a")', '("a",)'),
        ('("a", "old")', '("a",)'),
        ('("a", "old",)', '("a",)'),
        ('(\n    "old",\n    "a"\n)', '(\n    "a",\n)'),
        ('(\n    "a",\n    "old"\n)', '(\n    "a",\n)'),
        ('[\n    "a",  # first\n    "old",  # second\n]', '[\n    "a",  # first\n]'),
        ('["a"] + ["b", "old"]', '["a"] + ["b"]'),
    ],
)
def test_an_entry_goes_and_the_rest_keeps_its_layout(before, after):
    assert without_old(before) == after


@pytest.mark.parametrize("entries", ['["a", "old",  # why\n    "b"]', '["a"]\n__all__.append("old")'])
def test_what_cannot_be_removed_cleanly_is_declined(entries):
    with pytest.raises(Declined):
        without_old(entries)
