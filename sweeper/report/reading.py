"""What reports and exports read: their own files, and the database."""

from importlib.resources import files

from sweeper.errors import SweeperError
from sweeper.store.database import Database, Row


def asset(name: str) -> str:
    return (files("sweeper.report") / "assets" / name).read_text("utf-8")


def query(name: str) -> str:
    return (files("sweeper.report") / "queries" / f"{name}.sql").read_text("utf-8")


def last_sweep(db: Database) -> Row:
    for row in db.rows(query("last_sweep")):
        return row
    raise SweeperError(f"{db.path} holds no sweep. Run `sweeper sweep` first.")
