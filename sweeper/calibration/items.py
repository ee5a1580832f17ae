"""Labelled proposals, each with the code as it was when it was proposed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from random import Random

from msgspec import Struct

from sweeper.calibration.labels import Example
from sweeper.config.settings import Settings
from sweeper.kinds import is_deletion
from sweeper.records import Finding
from sweeper.repo.snapshot import Snapshot, snapshot_of
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Candidate, Kind, Site

MakeSurvey = Callable[[Snapshot, Settings], Survey]

# Good and bad examples of a kind are put in the same words, so that only the code tells them apart.
_CLAIMS: dict[Kind, tuple[str, str]] = {
    Kind.DUPLICATE_FUNCTION: (
        "Keep one of {} and call it at every site, with any differing literals as parameters",
        "They are copies of one another.",
    ),
    Kind.DUPLICATE_BLOCK: ("Extract the statements in {} into a helper", "The statements are repeated."),
    Kind.SHARED_CONFIG: ("Hoist the values shared by {} into one constant", "The values are repeated."),
    Kind.PASS_THROUGH: ("Drop {}", "It only forwards to other code, or repeats its parent."),
    Kind.DEAD_CODE: ("Delete these lines of {}", "Nothing live uses them."),
    Kind.UNUSED_PUBLIC: ("Delete {}", "It is public, but nothing uses it."),
    Kind.UNUSED_IMPORT: ("Remove the import of {}", "Nothing needs it."),
    Kind.DEAD_MODULE: ("Delete {}", "Nothing imports, loads or runs it."),
    Kind.TEST_ONLY: ("Delete {}", "Only its own tests use it."),
    Kind.DEAD_BRANCH: ("Keep only the branch that runs in {}", "Its condition always comes out the same."),
    Kind.SEMANTIC: ("Consolidate {}", "They do the same job."),
}


class Item(Struct, frozen=True, kw_only=True):
    name: str
    good: bool
    category: str
    survey: Survey
    finding: Finding


def item_of(example: Example, nowhere: Path, make_survey: MakeSurvey) -> Item:
    """Turn a labelled example into an item.

    `nowhere` is a folder with no repository in it, as the example brings its own.
    """
    settings = Settings()
    contents = {path: text.encode() for path, text in example.files.items()}
    survey = make_survey(snapshot_of(nowhere, contents, settings.paths), settings)
    return Item(
        name=example.name,
        good=example.label,
        category=example.category,
        survey=survey,
        finding=survey.examine(_candidate(example)),
    )


def sample(items: Sequence[Item]) -> list[Item]:
    """Return the items in a fixed order whose every prefix is balanced by label and spread over the kinds."""
    piles: dict[bool, dict[str, list[Item]]] = {True: defaultdict(list), False: defaultdict(list)}
    for item in Random(0).sample(items, len(items)):
        piles[item.good][item.finding.candidate.kind].append(item)
    return _interleaved([_interleaved([pile[kind] for kind in sorted(pile)]) for pile in piles.values()])


def _interleaved(piles: Sequence[Sequence[Item]]) -> list[Item]:
    return [item for item in chain.from_iterable(zip_longest(*piles)) if item]


def _candidate(example: Example) -> Candidate:
    """Build the candidate that a labelled example describes, without running an analyzer."""
    sites = tuple(Site(site.path, site.start_line, site.end_line, site.symbol) for site in example.sites)
    title, why = _CLAIMS[example.kind]
    names = dict.fromkeys(f"`{site.symbol or site.path}`" for site in sites)
    lengths = [site.end_line - site.start_line + 1 for site in sites]
    return Candidate(
        kind=example.kind,
        variant="",
        title=example.title or title.format(", ".join(names)),
        why=f"{why} No analyzer has checked this. The repository holds only: {', '.join(example.files)}",
        sites=sites,
        lines_saved=max(
            1, sum(lengths) - (0 if is_deletion(example.kind) or len(sites) == 1 else min(lengths))
        ),
        overlap=example.overlap,
    )
