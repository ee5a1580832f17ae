"""Code that nothing live uses: private code as `dead-code`, public code as `unused-public`."""

from collections.abc import Iterator
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.dead_code.definitions import find_dead, find_unused_public
from sweeper_analyzers.dead_code.stores import find_unread_stores
from sweeper_analyzers.dead_code.unreachable import find_overwritten, find_unreachable
from sweeper_analyzers.dead_code.write_only import find_write_only
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.rewriting.deletion_spec import CODEMOD


def find_dead_code(project: Project) -> Iterator[Candidate]:
    yield from find_dead(project)
    yield from find_unreachable(project)
    yield from find_overwritten(project)
    yield from find_write_only(project)
    yield from find_unread_stores(project)


_HERE = Path(__file__).parent
DEAD_CODE = Analyzer(kind=Kind.DEAD_CODE, find=find_dead_code, codemod=CODEMOD, guide=_HERE / "guide.toml")
UNUSED_PUBLIC = Analyzer(
    kind=Kind.UNUSED_PUBLIC, find=find_unused_public, codemod=CODEMOD, guide=_HERE / "public_guide.toml"
)
