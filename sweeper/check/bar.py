"""What a reviewer would raise in a pull request. The figures come from replaying applications' commits."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from sweeper.check.novelty import NewDebt, NewSite
from sweeper.kinds import analyzer_of, is_deletion, merges_sites
from sweeper.repo.snapshot import Snapshot
from sweeper_analyzers.candidates import Candidate, Kind, Site
from sweeper_analyzers.facts import is_private
from sweeper_analyzers.roles import Role


class _Bar(NamedTuple):
    """The least that a new copy must have of each. A sweep's short list starts at a strength of 0.5."""

    likeness: float
    tokens: int
    strength: float


_COPIES = (_Bar(0.98, 25, 0.01), _Bar(0.97, 60, 0), _Bar(0.85, 35, 0.15), _Bar(0.9, 80, 0.02))
# A short function can be called where it is, but a short block needs a helper that would be no shorter.
_FEWEST_TOKENS_OF_BLOCK = 32
# Tests spell their steps out on purpose.
_COPIES_IN_TESTS = (_Bar(0.97, 200, 0),)
# With so many old copies, a short new one follows the house style.
_IDIOM_COPIES, _IDIOM_TOKENS = 8, 50
# Code that had a user here until now is less likely to be meant for outsiders.
_STRENGTH_IF_LEFT_UNUSED = 0.15
_STRENGTH = 0.4


def worth_raising(debt: NewDebt, snapshot: Snapshot, *, is_application: bool) -> NewDebt:
    """Return the debt with only the sites that a reviewer would raise. Each copy is judged on its own."""
    candidate = debt.finding.candidate
    if not merges_sites(candidate.kind):
        return debt if _is_strong(debt, is_application) else replace(debt, sites=())
    if candidate.probable_bug:
        return debt
    old_copies = len(candidate.sites) - len(debt.sites)
    pastes = tuple(
        new
        for new in debt.sites
        if old_copies < _IDIOM_COPIES or new.tokens >= _IDIOM_TOKENS
        if _is_paste(new, candidate, snapshot.files[new.site.path].role)
    )
    return replace(debt, sites=pastes)


def _is_strong(debt: NewDebt, is_application: bool) -> bool:
    candidate, first = debt.finding.candidate, debt.sites[0]
    # Dropping an old Python is one change, and clearing out the code for it is another.
    is_for_old_python = (candidate.kind, candidate.variant) == (Kind.DEAD_BRANCH, "python")
    if is_for_old_python and not any(new.is_written for new in debt.sites):
        return False
    if is_deletion(candidate.kind) and not first.is_written:
        return candidate.strength >= _STRENGTH_IF_LEFT_UNUSED
    # A new public name may be for the library's users.
    if analyzer_of(candidate.kind).removes_public_names and not is_application:
        return candidate.strength >= _STRENGTH and _has_private_name(first.site)
    return candidate.strength >= _STRENGTH


def _has_private_name(site: Site) -> bool:
    """Whether a site's own name is private, or that of a class, module or package around it."""
    return any(map(is_private, re.split("[/.]", f"{site.path}/{site.symbol}")))


def _is_paste(new: NewSite, candidate: Candidate, role: Role) -> bool:
    if analyzer_of(candidate.kind).anonymous_sites and new.tokens < _FEWEST_TOKENS_OF_BLOCK:
        return False
    return any(
        new.likeness >= bar.likeness and new.tokens >= bar.tokens and candidate.strength >= bar.strength
        for bar in (_COPIES_IN_TESTS if role is Role.TEST else _COPIES)
    )
