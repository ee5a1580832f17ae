"""Write docs/schema.md from the comments of a real database: python scripts/schema_page.py"""

import tempfile
from pathlib import Path

from sweeper.store.database import open_writer
from sweeper.store.schema import view_names

PAGE = Path(__file__).parents[1] / "docs" / "schema.md"
INTRODUCTION = """\
# Schema

Generated from a real database by `python scripts/schema_page.py`. The same comments are in the file itself,
in `duckdb_columns()`. Start from `backlog`; [sql.md](sql.md) has examples.
"""


def render() -> str:
    with tempfile.TemporaryDirectory() as folder, open_writer(Path(folder, "empty.duckdb"), None) as db:
        tables = dict(db.tuples("SELECT table_name, comment FROM duckdb_tables() ORDER BY 1"))
        views = dict(db.tuples("SELECT view_name, comment FROM duckdb_views() WHERE NOT internal"))
        columns = db.tuples(
            "SELECT table_name, column_name, data_type, comment FROM duckdb_columns()"
            " WHERE NOT internal ORDER BY column_index"
        )
    lines = [INTRODUCTION]
    printed: dict[str, str] = {}
    for heading, described in (("Views", {name: views[name] for name in view_names()}), ("Tables", tables)):
        lines.append(f"## {heading}\n\n" + ", ".join(f"[{name}](#{name})" for name in described) + "\n")
        for name, comment in described.items():
            rows = "".join(
                f"| `{column}` | {kind} | {_inert(text)} |\n"
                for of, column, kind, text in columns
                if of == name
            )
            lines.append(f"### {name}\n\n{_inert(comment)}\n")
            if rows in printed:
                lines.append(f"It has the columns of [{printed[rows]}](#{printed[rows]}).\n")
            else:
                lines.append(f"| Column | Type | Meaning |\n|---|---|---|\n{rows}")
                printed[rows] = name
    return "\n".join(lines)


def _inert(comment: str | None) -> str:
    return (comment or "").replace("|", "\\|").replace("*", "\\*").replace("<", "&lt;")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
