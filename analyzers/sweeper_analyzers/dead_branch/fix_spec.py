"""What the folding codemod is told to do, and how to tell that it has. This needs no libcst."""

from collections import Counter

from msgspec import Struct

from sweeper_analyzers.analyzer import Codemod, Fact, FactsByPath
from sweeper_analyzers.candidates import Candidate
from sweeper_analyzers.dead_branch.folds import conditions
from sweeper_analyzers.leftovers import Leftovers
from sweeper_analyzers.style import Style

CONDITIONS = Fact(read=conditions, shape=list[tuple[int, str]])


class FileSpec(Struct, frozen=True):
    path: str
    settled: dict[str, dict[str, bool]]
    """For each symbol, the outcome of each settled condition in it, by its spelling."""
    leftovers: Leftovers
    style: Style


class FoldSpec(Struct, frozen=True):
    files: list[FileSpec]
    deletions: bytes
    """The deleting codemod's orders for what only the dead branches used, if there is any."""


def still_present(candidate: Candidate, before: FactsByPath, after: FactsByPath) -> bool:
    """Whether some file still has all the conditions that its sites had."""
    for path in {site.path for site in candidate.sites if site not in candidate.removed}:
        old = CONDITIONS.of(before[path])
        lost = Counter(text for _, text in old) - Counter(text for _, text in CONDITIONS.of(after[path]))
        for site in candidate.sites:
            own = {
                text for line, text in old if site.path == path and site.start_line <= line <= site.end_line
            }
            if own and own.isdisjoint(lost):
                return True
    return False


CODEMOD = Codemod(
    rewrite="sweeper_analyzers.dead_branch.codemod:rewrite", remains=still_present, facts=(CONDITIONS,)
)
