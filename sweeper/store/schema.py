"""Tables come from numbered migrations. Views hold no data, so a change just replaces them."""

import re
from functools import cache
from hashlib import sha256
from itertools import takewhile
from pathlib import Path

import duckdb

from sweeper.errors import SweeperError

_HERE = Path(__file__).parent
_COLUMN_COMMENT = re.compile(r"^-- (\w+): (.+)$", re.MULTILINE)
_LEDGER = """
CREATE TABLE IF NOT EXISTS migrations (name VARCHAR NOT NULL, applied_at TIMESTAMP NOT NULL);
COMMENT ON TABLE migrations IS 'One row per change applied to the tables, and one for the set of views.';
COMMENT ON COLUMN migrations.name IS 'The migration, or views- and a digest of their text.';
COMMENT ON COLUMN migrations.applied_at IS 'In UTC.';
"""


def literal(text: str) -> str:
    """Quote text as a SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


@cache
def _scripts(folder: str) -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted((_HERE / folder).glob("*.sql"))}


def _views_stamp() -> str:
    return "views-" + sha256(repr(_scripts("views")).encode()).hexdigest()[:12]


def view_names() -> list[str]:
    return [stem.partition("_")[2] for stem in _scripts("views")]


def pending(connection: duckdb.DuckDBPyConnection, path: Path) -> list[str]:
    """The steps that the database lacks. Refuses one that is not Sweeper's, or is from a newer release."""
    try:
        applied = {name for (name,) in connection.execute("SELECT name FROM migrations").fetchall()}
    except (duckdb.CatalogException, duckdb.BinderException):
        applied = set()
    migrations = list(_scripts("migrations"))
    if migrations[0] not in applied:
        raise SweeperError(f"{path} is not a Sweeper database. Name another file with --db.")
    if any(name not in migrations and not name.startswith("views-") for name in applied):
        raise SweeperError(f"{path} was written by a newer release of Sweeper. Upgrade Sweeper to use it.")
    return [step for step in all_steps() if step not in applied]


def all_steps() -> list[str]:
    return [*_scripts("migrations"), _views_stamp()]


def migrate(connection: duckdb.DuckDBPyConnection, steps: list[str]) -> None:
    """Apply the pending migrations and recreate the views, in one transaction."""
    if not steps:
        return
    connection.execute("BEGIN;" + _LEDGER + "DELETE FROM migrations WHERE name LIKE 'views-%'")
    migrations = _scripts("migrations")
    names = [step for step in steps if step in migrations]
    for name in names:
        connection.execute(migrations[name])
    _create_views(connection)
    connection.execute(
        "INSERT INTO migrations SELECT unnest(?), make_timestamp(epoch_us(now()))", [[*names, _views_stamp()]]
    )
    connection.execute("COMMIT")


def _query_of(view: str) -> str:
    """Return a view's query. That of `proposals` holds the views before it as common table expressions.

    DuckDB plans a view again for each use, and `proposals` would use `patches` some twenty times.
    """
    queries = dict(zip(view_names(), _scripts("views").values(), strict=True))
    if view != "proposals":
        return queries[view]
    earlier = takewhile(lambda name: name != view, queries)
    shared = ", ".join(f"{name} AS ({queries[name]})" for name in earlier)
    return f"WITH {shared} FROM ({queries[view]})"


def _create_views(connection: duckdb.DuckDBPyConnection) -> None:
    """Create each view from its file.

    A view's file opens with its description, then `-- column: comment` lines.

    A column without such a line keeps the comment that an earlier file gave to that name.
    """
    comments: dict[str, str] = {}
    for name, text in zip(view_names(), _scripts("views").values(), strict=True):
        description, _, rest = text.partition("\n")
        comments.update(_COLUMN_COMMENT.findall(rest))
        connection.execute(f"CREATE OR REPLACE VIEW {name} AS\n{_query_of(name)}")
        columns = connection.execute(f"SELECT name FROM pragma_table_info('{name}')").fetchall()
        connection.execute(
            f"COMMENT ON VIEW {name} IS {literal(description.removeprefix('-- '))};"
            + "".join(f'COMMENT ON COLUMN {name}."{c}" IS {literal(comments[c])};' for (c,) in columns)
        )
