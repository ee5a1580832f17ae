"""`sweeper check`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Config, Repo, resolve_db
from sweeper.cli.terminal import TerminalProgress, counted, printable, tell
from sweeper.errors import ExitCode
from sweeper.progress import Progress


class CheckFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"
    SARIF = "sarif"


class _NotesOnly(Progress):
    """For hooks and logs, where a line for each stage would bury the result."""

    def note(self, message: str) -> None:
        TerminalProgress().note(message)


def check(
    base: Annotated[
        str, typer.Option("--base", metavar="REF", help="The branch or commit that the change will join.")
    ],
    repo: Repo = Path(),
    output: Annotated[
        CheckFormat, typer.Option("--format", help="github annotates a pull request, from a workflow.")
    ] = CheckFormat.TEXT,
    everything: Annotated[
        bool, typer.Option("--all", help="Also fail on new debt that a reviewer would let pass.")
    ] = False,
    config: Config = None,
    db: Annotated[
        Path | None, typer.Option("--db", metavar="FILE", help="Share the cache of sweeps with this --db.")
    ] = None,
) -> None:
    """Report the debt that the working tree adds to its merge base with REF.

    That is a new copy of some code, and code that the change left unused. It runs nothing, and needs no
    database or model. Exits with 3 if there is any.

    \b
    Examples:
      sweeper check --base main
      sweeper check --base HEAD --all
      sweeper check --base origin/main --format github
    """
    from sweeper.check import formats, run
    from sweeper.config.loading import load_settings
    from sweeper.repo.root import find_root

    progress = TerminalProgress() if sys.stderr.isatty() else _NotesOnly()
    root = find_root(repo)
    settings = load_settings(root, config, progress)
    result = run.check(repo, base, resolve_db(db, root), settings, progress, everything=everything)
    remarks = formats.remarks_on(result.debts)
    render = {
        CheckFormat.TEXT: formats.as_text,
        CheckFormat.JSON: lambda remarks: formats.as_json(remarks, result.base),
        CheckFormat.GITHUB: formats.as_github,
        CheckFormat.SARIF: formats.as_sarif,
    }[output]
    print(printable(render(remarks)), end="", flush=True)
    if not remarks:
        tell(f"No new debt since {base}.")
        return
    tell(
        f"{counted(len(remarks), 'new finding')} since {base}."
        f" To keep one, put `# sweeper: ignore[{remarks[0].kind}]`, with its kind, on its first line."
    )
    raise typer.Exit(ExitCode.FINDINGS)
