"""The backlog as SARIF 2.1.0, within the rules and limits of GitHub code scanning."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from sweeper.kinds import OWN_KINDS, analyzer_of
from sweeper.progress import Progress
from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper.report.reading import masked_backlog
from sweeper.store.database import Database, Row
from sweeper.store.tables import ascii_json

# GitHub shows no more than these, and refuses a file that is far above them.
MAX_RESULTS = 5_000
MAX_LOCATIONS = 100
_MAX_TEXT = 1_000

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_HELP = (
    "`sweeper show ID` has the evidence and any patch. `sweeper dismiss ID --reason TEXT` closes it for good."
)


def to_sarif(db: Database, progress: Progress) -> bytes:
    """Render the best-ranked proposals as a SARIF 2.1.0 log, with secrets masked."""
    proposals = masked_backlog(db)
    if len(proposals) > MAX_RESULTS:
        progress.note(
            f"Exported the best {MAX_RESULTS:,} of {len(proposals):,} proposals, all that GitHub shows."
        )
    return sarif_log([_result(proposal) for proposal in proposals[:MAX_RESULTS]])


def sarif_log(results: Sequence[dict[str, Any]]) -> bytes:
    kinds = dict.fromkeys([*OWN_KINDS, *(result["ruleId"] for result in results)])
    driver = {"name": "Sweeper", "version": version("debt-sweeper"), "rules": [_rule(kind) for kind in kinds]}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    log = {"version": "2.1.0", "properties": {"about": OUTPUT_MARK}, "$schema": _SCHEMA, "runs": [run]}
    return ascii_json(log).encode() + b"\n"


def _rule(kind: str) -> dict[str, Any]:
    """Return the SARIF rule that describes a kind of finding."""
    meaning = analyzer_of(kind).summary or f"Debt found by the {kind} plug-in."
    return {
        "id": kind,
        "shortDescription": {"text": kind.replace("-", " ").capitalize()},
        "fullDescription": {"text": meaning},
        "help": {"text": f"{meaning} {_HELP}", "markdown": f"{meaning}\n\n{_HELP}"},
        "defaultConfiguration": {"level": "note"},
        "properties": {"tags": ["maintainability"], "problem.severity": "recommendation"},
    }


def sarif_result(
    kind: str, level: str, title: str, why: str, sites: Sequence[Row], closing: Sequence[str] = ()
) -> dict[str, Any]:
    """Return a SARIF result at the first site, with the others as related locations."""
    home, *others = sites[:MAX_LOCATIONS]
    related = dict(enumerate(others, 1))
    # GitHub shows a related location only where the message links to it.
    links = ", ".join(f"[{_text(site['path'])}:{site['start_line']}]({n})" for n, site in related.items())
    sentences = [f"{_text(title).rstrip('.')}.", _text(why), links and f"Also at {links}.", *closing]
    return {
        "ruleId": kind,
        "level": level,
        "message": {"text": " ".join(filter(None, sentences))},
        "locations": [_location(home)],
        "relatedLocations": [{"id": n, **_location(site)} for n, site in related.items()],
    }


def _result(proposal: Row) -> dict[str, Any]:
    closing = [
        proposal["doubts"] and f"Its patch has doubts: {_text(' '.join(proposal['doubts']))}",
        f"Proposal {proposal['id']}.",
    ]
    level = "warning" if proposal["probable_bug"] else "note"
    return {
        **sarif_result(
            proposal["kind"], level, proposal["title"], proposal["why"], proposal["sites"], closing
        ),
        # Not `primaryLocationLineHash`: upload-sarif computes that one, and warns of any other value.
        "partialFingerprints": {"sweeperProposal/v1": proposal["id"]},
        "properties": {name: proposal[name] for name in ("status", "rank", "lines_saved", "doubts")},
    }


def _location(site: Row) -> dict[str, Any]:
    region = {"startLine": site["start_line"], "startColumn": 1, "endLine": site["end_line"]}
    if site.get("end_column"):
        region["endColumn"] = site["end_column"]
    return {"physicalLocation": {"artifactLocation": {"uri": quote(site["path"])}, "region": region}}


def _text(text: str) -> str:
    """Escape text for SARIF.

    In a SARIF message, square brackets make a link and braces make a placeholder.
    """
    return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text[:_MAX_TEXT]))
