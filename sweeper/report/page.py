"""The report: one HTML file that holds its own data, style and script, and may load nothing else."""

import gzip
from base64 import b64encode
from hashlib import sha256
from pathlib import PurePath

import msgspec
from jinja2 import Template

from sweeper.masking import mask
from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper.report.reading import asset, last_sweep, masked_backlog, query
from sweeper.store.database import Database, Row
from sweeper_analyzers.analyzer import Category

_SCRIPTS = ("dom.js", "charts.js", "detail.js", "backlog.js")
_SHOWN = (
    *("id", "rank", "kind", "status", "title", "why", "observations", "lines_saved", "is_new", "owners"),
    *("sites", "diff", "declined", "deferred", "patch_model", "probable_bug", "pr_url"),
    *("doubts", "shown"),
)


def to_page(db: Database) -> bytes:
    """Render the backlog as one self-contained HTML page."""
    sweep = last_sweep(db)
    data = {
        "swept": _describe(sweep),
        "proposals": _proposals(db),
        **{name: db.rows(query(name)) for name in ("trend", "funnel", "spend")},
    }
    style, script = asset("page.css"), "\n".join(map(asset, _SCRIPTS))
    page: str = Template(asset("page.html"), autoescape=True).render(
        mark=OUTPUT_MARK,
        name=PurePath(sweep["root"]).name,
        style=style,
        style_hash=_allowance(style),
        script=script,
        script_hash=_allowance(script),
        # Packed, the data is a fraction of the size, and no text in it can close its element.
        data=b64encode(gzip.compress(msgspec.json.encode(data), compresslevel=6, mtime=0)).decode(),
    )
    return page.encode()


def _proposals(db: Database) -> list[Row]:
    """Return the masked backlog as the page shows it, each proposal with its checks and trail."""
    proposals: dict[str, Row] = {
        row["id"]: {name: row[name] for name in _SHOWN}
        | {"has_copies": row["category"] == Category.CONSOLIDATION, "checks": [], "trail": []}
        for row in masked_backlog(db)
    }
    for part in ("checks", "trail"):
        for step in db.rows(query(part)):
            if proposal := proposals.get(step.pop("proposal_id")):
                proposal[part].append(step | {"text": mask(step["text"])})
    return list(proposals.values())


def _describe(sweep: Row) -> str:
    """Return one line on a sweep: its time, commit, scope and size."""
    parts = [
        f"Swept {sweep['started_at']:%Y-%m-%d %H:%M} UTC",
        sweep["head"] and f"commit {sweep['head'][:8]}",
        sweep["scope"] and f"only {sweep['scope']}",
        f"{sweep['python_lines']:,} lines of Python",
    ]
    return " · ".join(filter(None, parts))


def _allowance(source: str) -> str:
    """How the page's content security policy names the one style or script that may run."""
    return f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}"
