"""duplicate-function and duplicate-block. They are found together, so that no line is reported twice."""

from pathlib import Path

from sweeper_analyzers.analyzer import Analyzer, Category, Codemod
from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.duplicates.proposals import Proposals
from sweeper_analyzers.duplicates.still_present import still_present

_CODEMOD = Codemod(
    rewrite="sweeper_analyzers.duplicates.codemod:rewrite", remains=still_present, partial_rescan=True
)

DUPLICATE_FUNCTION = Analyzer(
    kind=Kind.DUPLICATE_FUNCTION,
    find=lambda project: project.shared(Proposals).of_functions(),
    codemod=_CODEMOD,
    guide=Path(__file__).with_name("function_guide.toml"),
    category=Category.CONSOLIDATION,
    summary="Functions or methods that are identical, renamed or nearly the same.",
    batch_title="Merge duplicate functions",
    commit_prefix="Merge the duplicate code of",
    code_is_evidence=True,
    may_become=Kind.DUPLICATE_BLOCK,
)
DUPLICATE_BLOCK = Analyzer(
    kind=Kind.DUPLICATE_BLOCK,
    find=lambda project: project.shared(Proposals).of_blocks(),
    codemod=_CODEMOD,
    guide=Path(__file__).with_name("block_guide.toml"),
    category=Category.CONSOLIDATION,
    summary="A run of statements that is repeated.",
    batch_title="Extract repeated blocks",
    commit_prefix="Extract the lines repeated in",
    code_is_evidence=True,
    anonymous_sites=True,
    may_become=Kind.DUPLICATE_FUNCTION,
)
