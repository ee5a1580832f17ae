"""Code that nothing live uses: private code as `dead-code`, public code as `unused-public`."""

from collections.abc import Iterator
from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Category
from sweeper_analyzers.candidates import Candidate, Kind
from sweeper_analyzers.dead_code.definitions import find_dead, find_unused_public
from sweeper_analyzers.dead_code.hidden import note_unread_bases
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
DEAD_CODE = Analyzer(
    kind=Kind.DEAD_CODE,
    find=find_dead_code,
    codemod=CODEMOD,
    notes=note_unread_bases,
    guide=_HERE / "guide.toml",
    category=Category.DELETION,
    summary="Private or unreachable code that nothing live uses.",
    batch_title="Remove dead code",
)
UNUSED_PUBLIC = Analyzer(
    kind=Kind.UNUSED_PUBLIC,
    find=find_unused_public,
    codemod=CODEMOD,
    guide=_HERE / "public_guide.toml",
    category=Category.DELETION,
    summary="A public name that is unused, unexported and undocumented. Outsiders might use it.",
    batch_title="Remove unused public names",
    removes_public_names=True,
    same_proposal_as=Kind.DEAD_CODE,
)
