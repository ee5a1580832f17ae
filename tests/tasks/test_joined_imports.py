import pytest

from sweeper.hunks import Conflict, rebase
from sweeper_analyzers.rewriting.import_block import join_imports
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.style import Style


def file(names):
    statement = f"\nfrom shop import {names}\n" if names else ""
    return f"import os\n{statement}\n\ndef run():\n    pass\n".encode()


def merged(base, ours, theirs):
    def reconcile(path, *versions):
        sources = (Source(path, content) for content in versions)
        return [version.content for version in join_imports(*sources, Style(line_length=30))]

    return rebase({"f": file(base)}, {"f": file(ours)}, lambda _: file(theirs), reconcile)["f"]


@pytest.mark.parametrize(
    ("base", "one", "other", "both"),
    [
        ("b", "a, b", "b, c", "a, b, c"),
        ("a, b", "b", "a, b, c", "b, c"),
        ("a, b", "a", "b", ""),
        ("a", "", "a, b", "b"),
        ("", "b", "a", "a, b"),
        ("b", "apples, b", "b, cherries", "(\n    apples,\n    b,\n    cherries,\n)"),
        ("(\n    a,\n    b,\n    c,\n)", "(\n    b,\n    c,\n)", "(\n    a,\n    c,\n)", "(\n    c,\n)"),
    ],
)
def test_changes_to_one_import_are_joined_in_either_order(base, one, other, both):
    assert merged(base, one, other) == merged(base, other, one) == file(both)


def test_an_import_with_a_comment_is_not_joined():
    with pytest.raises(Conflict):
        merged("b  # why", "a, b  # why", "b, c  # why")
