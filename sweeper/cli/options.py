"""Arguments and options that several commands share."""

import os
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sweeper.config.settings import Settings

Repo = Annotated[
    Path,
    typer.Argument(metavar="REPO", help="A repository, or a folder or file in one.", show_default=False),
]
Db = Annotated[
    Path | None,
    typer.Option(
        "--db", metavar="FILE", help="The database, if not .sweeper/sweeper.duckdb in the repository."
    ),
]
Dbs = Annotated[
    list[Path] | None,
    typer.Option("--db", metavar="FILE", help="The database. Repeat it, or quote a glob, for several."),
]
Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A trusted configuration file, laid over the others."),
]
Budget = Annotated[
    int | None, typer.Option("--budget", metavar="TOKENS", min=0, help="The cap on tokens for this command.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what the models would be sent. Send and save nothing.")
]
Ray = Annotated[
    str | None,
    typer.Option("--ray", metavar="local|ADDRESS", help="Work on Ray: a private instance, or a cluster."),
]


def resolve_db(db: Path | None, root: Path | None = None) -> Path:
    """The --db file, or else the one to write for `root`, or to read for the repository we are in."""
    if db is not None:
        return db.expanduser().absolute()

    from sweeper.repo.root import find_root
    from sweeper.store.location import default_path

    return default_path(root) if root else default_path(find_root(Path.cwd()), writing=False)


def resolve_dbs(dbs: list[Path] | None) -> list[Path]:
    """Return the files that --db names or matches, each once, or else this repository's."""
    files: dict[Path, Path] = {}
    for db in dbs or ():
        matches = (
            []
            if db.exists()
            else sorted(map(Path, glob(os.path.expanduser(db), recursive=True, include_hidden=True)))
        )
        for file in map(resolve_db, matches or [db]):
            files.setdefault(file.resolve(), file)
    return list(files.values()) or [resolve_db(None)]


def with_flags(settings: "Settings", *, budget: int | None = None, no_jury: bool = False) -> "Settings":
    """Lay --budget and --no-jury over the settings."""
    if budget is not None:
        settings = settings.model_copy(
            update={"budget": settings.budget.model_copy(update={"tokens": budget})}
        )
    if no_jury:
        settings = settings.model_copy(update={"jurors": (), "judge": None, "implementer": None})
    return settings
