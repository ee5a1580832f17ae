"""Ten nights of a changing repository, through the command line and the real analyzers."""

import shutil

from tests.support.backlogs import Backlog
from tests.support.repos import commit_all, make_repo, run_git, write_files

TOTAL = """
def total(orders, rate):
    result = 0
    for order in orders:
        if order.state == 'void':
            continue
        amount = order.price * order.quantity
        if order.discount:
            amount -= amount * order.discount / 100
        result += round(amount * (1 + rate), 2)
    return max(result, 0)
"""
OLD = "\n\ndef _old(rows):\n    return sorted(rows, key=len)\n"
HOOK = "\n\ndef _hook(event):\n    print('fired', event)\n"
TOOLS = '"""Tools."""\n\n\ndef run():\n    return 1\n'


def main(*modules):
    imports = "".join(f"from shop.{name} import total as {name}_total\n" for name in modules)
    return f"{imports}from shop.tools import run\n\nprint(run, {', '.join(f'{m}_total' for m in modules)})\n"


def test_ten_nights(tmp_path, monkeypatch, cli):
    files = {"shop/__init__.py": "", "shop/web.py": TOTAL, "shop/till.py": TOTAL}
    root = make_repo(
        tmp_path, files | {"shop/tools.py": TOOLS + OLD + HOOK, "shop/__main__.py": main("web", "till")}
    )
    monkeypatch.chdir(root)
    backlog, ids = Backlog(root), {}

    def night(changes, scope="."):
        write_files(root, changes)
        commit_all(root)
        cli("sweep", scope)
        assert not run_git(root, "status", "--porcelain")
        rows = backlog.rows(
            "SELECT symbol, id, if(status = 'dismissed', status, newness) AS state"
            " FROM proposals JOIN sites ON id = proposal_id WHERE ordinal = 1"
        )
        assert all(ids.setdefault(row["symbol"], row["id"]) == row["id"] for row in rows)
        return {row["symbol"]: row["state"] for row in rows}

    assert night({}) == {"total": "new", "_old": "new", "_hook": "new"}
    assert set(backlog.column("check_passed").values()) == {True}

    cli("dismiss", ids["_hook"], "--reason", "The scheduler calls it by name")
    steady = {"total": "persisting", "_old": "persisting", "_hook": "dismissed"}
    reformatted = "# Sums.\n\n" + TOTAL.replace("'", '"').replace("\n", "\r\n")
    assert night({"shop/web.py": reformatted, "shop/tools.py": "# A\n# B\n" + TOOLS + HOOK + OLD}) == steady

    renamed = {"shop/till.py": None, "shop/desk.py": TOTAL, "shop/__main__.py": main("web", "desk")}
    assert night(renamed) == steady
    assert night({"shop/app.py": TOTAL, "shop/__main__.py": main("web", "desk", "app")}) == steady
    assert len(backlog.rows("FROM sites WHERE symbol = 'total'")) == 3

    assert night({"shop/tools.py": TOOLS + HOOK + OLD + "def (:\n"}) == steady
    assert night({"shop/tools.py": TOOLS + HOOK}, scope="shop/web.py") == steady
    assert night({"shop/app.py": None, "shop/__main__.py": main("web", "desk")}) == steady | {"_old": "gone"}
    assert night({"shop/tools.py": TOOLS + HOOK + OLD}) == steady | {"_old": "returned"}
    assert night({"shop/desk.py": None, "shop/__main__.py": main("web")}) == steady | {"total": "gone"}
    trend = backlog.rows("SELECT proposals, new, returned, gone FROM trend")
    assert [tuple(row.values()) for row in trend] == [
        (3, 3, 0, 0),
        *[(2, 0, 0, 0)] * 5,
        (1, 0, 0, 1),
        (2, 0, 1, 0),
        (1, 0, 0, 1),
    ]

    shutil.rmtree(root / ".sweeper")
    assert night({}) == {"_old": "new", "_hook": "dismissed"}
