"""A dismissal protects its code from every patch."""

import pytest

from tests.support.backlogs import deletion, finding
from tests.support.batches import branches, query, sweeper
from tests.support.repos import make_repo, run_git

BODY = """(items):
    total = 0
    for item in items:
        if item.price > 10:
            total += item.price * item.count
        else:
            total += item.price
    return round(total, 2)
"""


@pytest.mark.parametrize("by_path", [False, True])
def test_a_dismissed_function_is_not_merged_away_as_a_copy(tmp_path, monkeypatch, by_path):
    files = {
        "shop/__init__.py": "",
        "shop/cart.py": f"def total{BODY}",
        "shop/till.py": f"def run():\n    return 1\n\n\ndef _total{BODY}",
        "main.py": "from shop import cart, till\n\nprint(cart.total([]), till.run())\n",
    }
    monkeypatch.chdir(root := make_repo(tmp_path, files))
    sweeper("sweep")
    ids = dict(query(root, "SELECT kind, id FROM backlog WHERE check_passed"))
    merge = ids["duplicate-function"]
    target = ["--path", "shop/till.py"] if by_path else [ids["dead-code"]]
    sweeper("dismiss", *target, "--reason", "A job calls it")
    assert "would change dismissed code" in sweeper("approve", merge)
    assert "protects" in sweeper("show", merge)
    sweeper("batch", "--all")
    assert not branches(root)

    sweeper("reopen", *target)
    assert query(root, f"SELECT status FROM backlog WHERE id = '{merge}'") == [("ready",)]
    sweeper("batch", "--all")
    assert "-def _total" in run_git(root, "log", "-p", "--branches=sweeper")


def test_only_patches_that_change_the_dismissed_lines_wait(backlog, cli):
    def editing(title, line):
        return finding(
            f"a.py:{title}::15", title=title, kind="pass-through", diff=deletion("a.py", "x", line)
        )

    backlog.sweep(finding("a.py:f::5"), editing("above", 4), editing("inside", 6), editing("below", 7))
    cli("dismiss", backlog.column("id")["Remove f"], "--reason", "no")
    assert backlog.column() == {"Remove f": "dismissed", "above": "ready", "inside": "open", "below": "ready"}


def test_code_stays_protected_once_its_dismissed_proposal_is_gone(backlog, cli):
    backlog.sweep(finding("a.py:f:X:5"))
    cli("dismiss", backlog.only()["id"], "--reason", "no")
    backlog.sweep(
        finding(
            "a.py:f:X:9", "b.py:g:X", title="copy", kind="duplicate-function", diff=deletion("a.py", "f", 9)
        ),
        finding("a.py:h::5", title="in its old place", diff=deletion("a.py", "h", 5)),
    )
    assert backlog.column() == {"Remove f": "gone", "copy": "open", "in its old place": "ready"}


@pytest.mark.parametrize(("kind", "status"), [("", "open"), ("pass-through", "open"), ("dead-code", "ready")])
def test_a_dismissed_path_is_closed_to_a_patch_that_has_no_site_there(backlog, cli, kind, status):
    backlog.sweep(finding("a.py:f", kind="pass-through", diff=deletion("lib/c.py", "caller")))
    cli("dismiss", "--kind", kind, "--path", "./lib/", "--reason", "Frozen")
    assert backlog.only()["status"] == status
