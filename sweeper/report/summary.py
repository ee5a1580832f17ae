"""The backlog as Markdown, short enough for a CI job's summary or a comment."""

from jinja2 import Environment

from sweeper.markdown import code_of, text_of
from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper.report.reading import asset, last_sweep
from sweeper.store.database import Database

_LISTED = 15


def to_markdown(db: Database) -> bytes:
    """Render a Markdown summary of the last sweep and the top of the backlog."""
    environment = Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters.update(text=text_of, code=code_of, number="{:,}".format)
    template = environment.from_string(asset("summary.md.jinja"))
    proposals = db.rows(
        "SELECT id, kind, status, title, home, line, lines_saved, is_new, doubts FROM backlog ORDER BY rank"
    )
    return template.render(
        mark=OUTPUT_MARK, sweep=last_sweep(db), proposals=proposals, listed=_LISTED
    ).encode()
