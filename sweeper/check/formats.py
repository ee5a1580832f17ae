"""New debt as text, JSON, GitHub's annotations and SARIF."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from sweeper.check.novelty import NewDebt, NewSite
from sweeper.repo.snapshot import OUTPUT_MARK
from sweeper_analyzers.candidates import Site
from sweeper_analyzers.wording import listed

_NEARLY_ALL = 0.99


class Remark(NamedTuple):
    """What a reviewer would write at one place."""

    kind: str
    site: Site
    message: str
    why: str
    related: tuple[Site, ...]
    """A copy's original, or the other new sites of the finding."""


def remarks_on(debts: Sequence[NewDebt]) -> list[Remark]:
    """Return a remark for each new copy, and one for each other finding, in the order of the code."""
    return sorted((remark for debt in debts for remark in _remarks(debt)), key=lambda remark: remark.site)


def _remarks(debt: NewDebt) -> Iterator[Remark]:
    candidate = debt.finding.candidate
    first, *others = debt.sites
    if first.original:
        for new in debt.sites:
            assert new.original
            yield Remark(
                candidate.kind, new.site, _of_copy(new, new.original), candidate.why, (new.original,)
            )
        return
    message = candidate.title
    if len(debt.sites) < len(candidate.sites):
        message += f" (new: {listed(list(dict.fromkeys(_name(new.site) for new in debt.sites)))})"
    why = candidate.why if first.is_written else f"It was needed before this change. {candidate.why}"
    yield Remark(candidate.kind, first.site, message, why, tuple(new.site for new in others))


def _of_copy(new: NewSite, original: Site) -> str:
    site = new.site
    verb = "repeats" if new.likeness >= _NEARLY_ALL else "nearly repeats"
    extent = f"{site.end_line - site.start_line + 1} lines"
    return f"{_name(site)} {verb} {extent} of {_name(original)} at {original.path}:{original.start_line}"


def _name(site: Site) -> str:
    return site.symbol or site.path


def as_text(remarks: Sequence[Remark]) -> str:
    """Return one line for each remark, even if a file's name holds a line break."""
    lines = (
        f"{remark.site.path}:{remark.site.start_line}: {remark.message} [{remark.kind}]" for remark in remarks
    )
    return "".join(line.replace("\n", r"\n") + "\n" for line in lines)


def as_json(remarks: Sequence[Remark], base: str | None) -> str:
    findings = [
        {
            "kind": remark.kind,
            **asdict(remark.site),
            "message": remark.message,
            "why": remark.why,
            "related": list(map(asdict, remark.related)),
        }
        for remark in _masked(remarks)
    ]
    return json.dumps({"about": OUTPUT_MARK, "base": base, "findings": findings}) + "\n"


def as_github(remarks: Sequence[Remark]) -> str:
    """Return workflow commands, which GitHub shows beside the lines of a pull request."""
    lines = []
    for remark in _masked(remarks):
        site = remark.site
        properties = {
            "file": site.path,
            "line": str(site.start_line),
            "endLine": str(site.end_line),
            "title": f"Sweeper: {remark.kind}",
        }
        where = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
        # The job's log shows only the message, so that names the place too.
        text = f"{site.path}:{site.start_line}: {remark.message}. {remark.why}"
        lines.append(f"::error {where}::{_escaped(text)}\n")
    return "".join(lines)


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda found: f"%{ord(found[0]):02X}", text)


def as_sarif(remarks: Sequence[Remark]) -> str:
    from sweeper.report.sarif import sarif_log, sarif_result

    results = [
        sarif_result(
            remark.kind,
            "error",
            remark.message,
            remark.why,
            list(map(asdict, (remark.site, *remark.related))),
        )
        for remark in _masked(remarks)
    ]
    return sarif_log(results).decode()


def _masked(remarks: Sequence[Remark]) -> Iterator[Remark]:
    from sweeper.masking import mask

    return (remark._replace(message=mask(remark.message), why=mask(remark.why)) for remark in remarks)
