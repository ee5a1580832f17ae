import pytest

from tests.support.backlogs import Backlog, check, finding
from tests.support.repos import make_repo

TWINS = """\
def total(items):
    # Adds "them" up.
    return sum(item.price for item in items)


def add_up(items):
    # Adds "them" up.
    return sum(item.cost for item in items)
"""
# Each piece means something to one of HTML, Markdown, SARIF, a spreadsheet or a terminal.
HOSTILE = '=1+1 </script><img src=x onerror="window.broken=1"> [a](1) {0} | **b** @team \x1b[2J é'


@pytest.fixture
def hostile():
    return HOSTILE


def new_backlog(tmp_path):
    files = {
        "shop/cart.py": TWINS,
        "shop/old.py": "_a = 1\n_b = 2\n",
        "odd dir/é #1.py": f"# {HOSTILE}\n_x = 1\n",
    }
    return Backlog(make_repo(tmp_path, files))


@pytest.fixture
def unswept(tmp_path):
    return new_backlog(tmp_path)


@pytest.fixture(scope="session")
def empty(tmp_path_factory):
    backlog = new_backlog(tmp_path_factory.mktemp("empty"))
    backlog.sweep()
    return backlog


@pytest.fixture(scope="session")
def backlog(tmp_path_factory):
    """Four proposals in the backlog, of which one is escalated and one new, and one refuted."""
    backlog = new_backlog(tmp_path_factory.mktemp("backlog"))
    findings = [
        finding(
            "shop/cart.py:total::2",
            "shop/cart.py:add_up::7",
            kind="duplicate-function",
            title="Merge the totals",
            checked=check(lines=30),
        ),
        finding("shop/old.py:_a", checked=check(7)),
        finding("shop/old.py:_refuted", refuted=[8]),
        finding("odd dir/é #1.py:_x", title=HOSTILE, why=HOSTILE, evidence=(HOSTILE,), kind="plug-in"),
    ]
    backlog.sweep(*findings)
    backlog.sweep(*findings, finding("shop/old.py:_b", checked=None, declined="It is too odd."))
    trail = [
        {"round": 0, "speaker": "first juror", "verdict": "reject", "text": HOSTILE},
        {"round": 0, "speaker": "the judge", "verdict": "question", "text": "Who calls it?"},
    ]
    backlog.add("rulings", HOSTILE, judge="big", outcome="escalated", reason="Still split.", trail=trail)
    backlog.add("opinions", "Merge the totals", juror="lone juror", verdict="approve", reason="Alike.")
    backlog.add("calls", HOSTILE, model="big", charged_tokens=1234, cost_usd=0.5)
    return backlog
