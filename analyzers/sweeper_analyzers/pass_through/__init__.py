"""Functions that add nothing to what they call or inherit."""

from collections.abc import Iterator
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Codemod, FactsByPath
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.pass_through.overrides import find_overrides
from sweeper_analyzers.pass_through.wrappers import find_wrappers


def find(project: Project) -> Iterator[Candidate]:
    for module in project.reportable_modules():
        yield from find_overrides(project, module)
        yield from find_wrappers(project, module)


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    return any(after[site.path].find(site.symbol) for site in candidate.sites)


PASS_THROUGH = Analyzer(
    kind=Kind.PASS_THROUGH,
    find=find,
    codemod=Codemod(
        rewrite="sweeper_analyzers.pass_through.codemod:rewrite", remains=still_present, partial_rescan=True
    ),
    guide=Path(__file__).with_name("guide.toml"),
    summary="A private wrapper that only forwards, or an override that adds nothing.",
    batch_title="Drop pass-throughs",
)
