"""What is declared of each kind of finding, by a built-in analyzer or a plug-in."""

from sweeper.errors import SweeperError
from sweeper_analyzers.analyzer import Analyzer, Category
from sweeper_analyzers.candidates import Candidate, Kind, Site
from sweeper_analyzers.registry import BUILT_IN, PluginError, analyzers

# Jurors find these, so the analyzer only describes them.
_SEMANTIC = Analyzer(
    kind=Kind.SEMANTIC, find=lambda project: (), summary="Debt that a juror raised.", anonymous_sites=True
)
OWN_KINDS = {analyzer.kind: analyzer for analyzer in (*BUILT_IN, _SEMANTIC)}


def installed_analyzers() -> dict[str, Analyzer]:
    try:
        return analyzers()
    except PluginError as error:
        raise SweeperError(f"{error}: mend or uninstall the package that provides it") from error


def analyzer_of(kind: str) -> Analyzer:
    """Return a kind's analyzer. The proposals of a plug-in that was uninstalled get the defaults."""
    return OWN_KINDS.get(kind) or installed_analyzers().get(kind) or Analyzer(kind=kind, find=_SEMANTIC.find)


def is_deletion(kind: str) -> bool:
    return analyzer_of(kind).category is Category.DELETION


def doomed_tests(candidate: Candidate) -> tuple[Site, ...]:
    """Return the sites in which a candidate's patch may delete tests."""
    return candidate.sites if analyzer_of(candidate.kind).removes_tests else ()


def merges_sites(kind: str) -> bool:
    return analyzer_of(kind).category is Category.CONSOLIDATION


def is_consolidation(candidate: Candidate) -> bool:
    """Whether a candidate merges its sites, by its kind or because the juror who raised it says so."""
    return merges_sites(candidate.kind) or candidate.variant == "consolidate"
