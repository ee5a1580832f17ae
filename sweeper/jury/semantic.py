"""What jurors raise: which claims are real, which are one idea, and which are news."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from sweeper.jury.quotes import is_quoted
from sweeper.jury.replies import Raised, RaisedSite
from sweeper.jury.roster import SeatedModel
from sweeper.jury.workspace import Workspace, one_line
from sweeper.kinds import is_deletion
from sweeper.masking import mask
from sweeper.records import Finding
from sweeper.store.database import Database
from sweeper.store.jury import load_authors
from sweeper.store.proposals import STATUSES, load_proposals
from sweeper.store.sweeps import record_findings
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Candidate, Kind, Site

# Until it is upheld, a model's opinion ranks below an analyzer's measurement.
_STRENGTH = 0.5


class Raise(NamedTuple):
    """One juror's claim, unchecked."""

    juror: SeatedModel
    path: str
    """The file that the juror was reading."""
    claim: Raised


@dataclass
class _Idea:
    finding: Finding
    authors: dict[str, SeatedModel] = field(default_factory=dict)

    def covers(self, finding: Finding) -> bool:
        # A claim that the gate refutes for its wording must not take a sound one down with it.
        fares_alike = bool(finding.refutations) == bool(self.finding.refutations)
        return fares_alike and _is_same(finding.candidate, self.finding.candidate)


def record_raised(
    db: Database, run: int, survey: Survey, workspace: Workspace, raises: Iterable[Raise]
) -> int:
    """Store the real claims that no analyzer made, and return how many new proposals they are.

    Claims about the same code are one proposal with several authors, also across nights.
    """
    checked = _checked(raises, survey, workspace)
    if not checked:
        return 0
    stored = load_proposals(db, [status for status in STATUSES if status != "gone"])
    earlier = [proposal for proposal in stored if proposal.finding.candidate.kind == Kind.SEMANTIC]
    ideas = [_Idea(proposal.finding) for proposal in earlier]
    for juror, candidate in checked:
        finding = survey.examine(candidate)
        idea = next((idea for idea in ideas if idea.covers(finding)), None)
        if idea is None:
            ideas.append(idea := _Idea(finding))
        idea.authors[juror.name] = juror

    # The earlier ones go along, or a new claim about the same function would be taken for one of them.
    ids = record_findings(db, run, survey.snapshot, [idea.finding for idea in ideas])
    known = load_authors(db)
    rows = [
        {"run_id": run, "proposal_id": proposal_id, "juror": name, "family": juror.family}
        for proposal_id, idea in zip(ids, ideas, strict=True)
        for name, juror in sorted(idea.authors.items())
        if name not in known.get(proposal_id, ())
    ]
    db.insert("authors", rows)
    return len(ideas) - len(earlier)


def _checked(
    raises: Iterable[Raise], survey: Survey, workspace: Workspace
) -> list[tuple[SeatedModel, Candidate]]:
    """Return the claims that are real, wanted and no analyzer's. The one with most sites comes first."""
    if Kind.SEMANTIC in survey.settings.analysis.disable:
        return []
    found = [finding.candidate for finding in survey.analysis.findings]
    checked = []
    # The order in which calls happened to finish must not decide whose words are kept.
    for juror, path, claim in sorted(
        raises, key=lambda one: (-len(one.claim.sites), one.claim.model_dump_json(), one.juror.name, one.path)
    ):
        candidate = to_candidate(claim, workspace)
        if (
            candidate
            and any(survey.snapshot.in_scope(site.path) for site in candidate.sites)
            and not any(survey.project.is_suppressed(site, Kind.SEMANTIC) for site in candidate.sites)
            and not any(_is_known(candidate, other) for other in found)
        ):
            at_home = sorted(candidate.sites, key=lambda site: site.path != path)
            checked.append((juror, replace(candidate, sites=tuple(at_home))))
    return checked


def _is_same(one: Candidate, other: Candidate) -> bool:
    """Whether two claims share two sites, or the only site of one that has hardly fewer than the other."""
    shared = min(
        sum(overlaps(site, other.sites) for site in one.sites),
        sum(overlaps(site, one.sites) for site in other.sites),
    )
    return shared >= 2 or (shared == 1 and len(one.sites) + len(other.sites) <= 3)


def _is_known(claim: Candidate, found: Candidate) -> bool:
    """Whether an analyzer's finding covers a claim.

    A few lines inside a long copy are another matter, and so is a claim with most of its sites elsewhere.
    """
    if is_deletion(found.kind):
        return all(any(_is_within(site, other) for other in found.sites) for site in claim.sites)
    if 2 * sum(overlaps(site, found.sites) for site in claim.sites) < len(claim.sites):
        return False
    return _is_same(claim, found) and (len(claim.sites) > 1 or 3 * _length(claim) > _length(found))


def _is_within(site: Site, other: Site) -> bool:
    return site.path == other.path and other.start_line <= site.start_line <= site.end_line <= other.end_line


def _length(candidate: Candidate) -> int:
    return max(site.end_line - site.start_line + 1 for site in candidate.sites)


def to_candidate(raised: Raised, workspace: Workspace) -> Candidate | None:
    """Turn what a juror raised into a candidate. None unless every site is where the juror says it is."""
    found = [_locate(site, workspace) for site in raised.sites]
    sites = sorted({site for site in found if site})
    if not sites or None in found or not raised.title.strip():
        return None
    if any(overlaps(site, sites[:index]) for index, site in enumerate(sites)):
        return None
    lines = sum(site.end_line - site.start_line + 1 for site in sites)
    return Candidate(
        kind=Kind.SEMANTIC,
        variant=raised.change,
        title=one_line(mask(raised.title), 100),
        why=one_line(mask(raised.why), 600),
        sites=tuple(sites),
        lines_saved=max(0, min(raised.lines_saved, lines)),
        strength=_STRENGTH,
        declined="a juror raised it, so no codemod knows the change",
    )


def overlaps(site: Site, others: Sequence[Site]) -> bool:
    return any(
        other.path == site.path and other.start_line <= site.end_line and site.start_line <= other.end_line
        for other in others
    )


def _locate(site: RaisedSite, workspace: Workspace) -> Site | None:
    """Return the `Site` that a juror named, or None if its file, lines or quote are not real."""
    if site.path not in workspace or not site.path.endswith(".py"):
        return None
    lines = workspace.lines(site.path)
    if not 1 <= site.first_line <= site.last_line <= len(lines):
        return None
    if not is_quoted(site.quote, "\n".join(lines[site.first_line - 1 : site.last_line])):
        return None
    first = next(
        (line for line in range(site.first_line, site.last_line) if lines[line - 1].strip()[:1] not in "@#"),
        site.last_line,
    )
    headers = [*workspace.enclosing(site.path, first), lines[first - 1].strip()]
    names = [match[1] for line in headers if (match := re.match(r"(?:async def|def|class) (\w+)", line))]
    return Site(site.path, site.first_line, site.last_line, ".".join(names))
