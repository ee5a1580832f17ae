"""The report: one HTML file that holds its own data, style and script, and may load nothing else."""

import gzip
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import msgspec
from jinja2 import Template

from sweeper.repo.listing import escaped_name
from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper.report.content import repository_content
from sweeper.report.reading import asset
from sweeper.store.database import open_readers
from sweeper.store.spanning import repository_names

FILE_NAME = "sweeper-report.html"
# They are joined into one module, and each uses only those before it.
_SCRIPTS = ("dom", "data", "address", "code", "copies", "commands", "detail", "map", "charts", "list", "main")


def to_page(paths: Sequence[Path]) -> bytes:
    """Render the databases of one repository or several as one self-contained HTML page."""
    with open_readers(paths) as databases:
        names = list(map(escaped_name, repository_names(databases)))
        data = list(map(repository_content, databases, names))
    style, script = asset("page.css"), "\n".join(asset(f"{name}.js") for name in _SCRIPTS)
    page: str = Template(asset("page.html"), autoescape=True).render(
        mark=OUTPUT_MARK,
        name=names[0] if len(names) == 1 else f"{len(names)} repositories",
        style=style,
        style_hash=_allowance(style),
        script=script,
        script_hash=_allowance(script),
        # Packed, the data is a fraction of the size, and no text in it can close its element.
        data=b64encode(gzip.compress(msgspec.json.encode(data), compresslevel=6, mtime=0)).decode(),
    )
    return page.encode()


def _allowance(source: str) -> str:
    """How the page's content security policy names the one style or script that may run."""
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
