"""`sweeper verify`."""

from enum import StrEnum
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from sweeper.cli.options import Repo
from sweeper.cli.terminal import counted, printable
from sweeper.errors import ExitCode

if TYPE_CHECKING:
    from sweeper.verifier.result import Doubt, Verification


class VerifyFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def verify(
    repo: Repo = Path(),
    base: Annotated[str, typer.Option("--base", metavar="REF", help="The commit to compare with.")] = "HEAD",
    output: Annotated[VerifyFormat, typer.Option("--format", help="json is one object.")] = VerifyFormat.TEXT,
) -> None:
    """Say whether the changes in the working tree keep behaviour.

    New files count too. It runs nothing, and needs no database. Exits with 3 if it has doubts.

    \b
    Examples:
      sweeper verify
      sweeper verify --base main --format json
    """
    import msgspec

    from sweeper.config.analysis import PathSettings
    from sweeper.repo.all_files import all_files
    from sweeper.repo.root import find_root
    from sweeper.repo.snapshot import take_snapshot
    from sweeper.repo.working_changes import change_since
    from sweeper.verifier.verifier import Verifier

    root = find_root(repo)
    before, change = change_since(
        root, base, all_files(take_snapshot(root, PathSettings(), may_be_empty=True)).checkout
    )
    (verification,) = Verifier(before).verify([change], is_applied=True)
    if output is VerifyFormat.JSON:
        document = {"files": sorted(change), "doubts": verification.doubts, "shown": verification.shown}
        print(msgspec.json.encode(document).decode())
    else:
        print(printable(_as_text(verification, len(change), base)))
    if verification.doubts:
        raise typer.Exit(ExitCode.FINDINGS)


def doubt_text(doubt: "Doubt") -> str:
    return f"{doubt.path}:{doubt.line}: {doubt.text}\n{indent(doubt.diff, '    ')}"


def _as_text(verification: "Verification", files: int, base: str) -> str:
    """Return the text of `sweeper verify`: each doubt with its diff or, with none, what was shown."""
    if not files:
        return f"Nothing differs from {base}."
    scope = f"{counted(files, 'file')} that differ{'s' if files == 1 else ''} from {base}"
    if not verification.doubts:
        return "\n".join([f"No doubts about {scope}.", *(f"  {claim}" for claim in verification.shown)])
    doubts = map(doubt_text, verification.doubts)
    return "\n".join([*doubts, f"{counted(len(verification.doubts), 'doubt')} about {scope}."])
