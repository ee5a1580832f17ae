"""A small repository with debt, driven through the command line."""

import json

from typer.testing import CliRunner

from sweeper.cli import app
from tests.support.repos import make_repo, run_git


def module(name, dead="_old"):
    """A live function and a dead one."""
    live = f"def {name}():\n    return {name!r}\n"
    return f"{live}\n\ndef {dead}_{name}(items):\n    return len(items) + items.{name}\n"


def shop(tmp_path, names=("cart", "till", "stock"), **extra):
    files = {f"shop/{name}.py": module(name) for name in names}
    exports = "".join(f"from .{name} import {name} as {name}\n" for name in names)
    return make_repo(
        tmp_path, {"shop/__init__.py": exports + f"\n__all__ = {list(names)!r}\n", **files, **extra}
    )


def sweeper(*words, code=0):
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def query(root, sql):
    rows = json.loads(sweeper("sql", "--db", root / ".sweeper/sweeper.duckdb", "--format", "json", sql))
    return [tuple(row.values()) for row in rows]


def statuses(root):
    """By the name of the proposal's file."""
    return dict(
        query(root, "SELECT parse_filename(home, true), status FROM proposals WHERE kind = 'dead-code'")
    )


def branches(root):
    listing = run_git(
        root, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/sweeper/"
    )
    return dict(line.split() for line in listing.splitlines())


def changed(root, branch):
    return run_git(root, "diff", "--name-only", f"main...{branch}").split()
