"""The repositories of a night, and their clones."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, ValidationError

from sweeper.config.files import read_toml
from sweeper.config.mistakes import explain
from sweeper.config.section import Section
from sweeper.errors import SweeperError
from sweeper.store.location import NIGHTLY_CLONE

_SETTINGS = "settings"


class _Entry(Section):
    url: str = Field(min_length=1)
    name: str | None = Field(default=None, pattern=r"^\w[\w.-]*$")
    jury: bool = False
    open_prs: bool = True
    config: str | None = None


class _List(Section):
    timeout: float = Field(default=3600, gt=0)
    repositories: tuple[_Entry, ...] = Field(min_length=1)


@dataclass(frozen=True, kw_only=True)
class Repository:
    name: str
    url: str
    folder: Path
    config: Path | None
    jury: bool | None = None
    """Whether its code may be sent to models. None leaves that to the settings, as for any sweep."""
    open_prs: bool = True
    timeout: float | None = None
    """Seconds allowed for each step."""

    @property
    def clone(self) -> Path:
        return self.folder / NIGHTLY_CLONE

    @property
    def db(self) -> Path:
        return self.folder / "sweeper.duckdb"


def shared_config(folder: Path) -> Path | None:
    path = folder / _SETTINGS / "config.toml"
    return path if path.is_file() else None


def read_repositories(source: str, folder: Path, config: Path | None) -> list[Repository]:
    """Return the repository at a git URL, or those that a TOML file lists, each with a folder of its own."""
    if not source.endswith(".toml"):
        return [
            Repository(name=_name_in(source), url=_absolute(source, Path()), folder=folder, config=config)
        ]
    path = Path(source).expanduser().absolute()
    try:
        listing = _List.model_validate(read_toml(path))
    except ValidationError as error:
        raise SweeperError(f"{path}: {explain(error, _List)}") from None
    repositories = [
        Repository(
            name=(name := entry.name or _name_in(entry.url)),
            url=_absolute(entry.url, path.parent),
            folder=folder / name,
            config=path.parent / os.path.expanduser(entry.config) if entry.config else config,
            jury=entry.jury,
            open_prs=entry.open_prs,
            timeout=listing.timeout,
        )
        for entry in listing.repositories
    ]
    [(name, uses)] = Counter([_SETTINGS, *(entry.name.lower() for entry in repositories)]).most_common(1)
    if uses > 1:
        raise SweeperError(f"{path}: the folder `{name}` is wanted twice. Give a repository another `name`.")
    return repositories


def _name_in(url: str) -> str:
    last = re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    return re.sub(r"[^\w.-]", "-", last).lstrip(".-") or "repository"


def _absolute(url: str, start: Path) -> str:
    local = start / os.path.expanduser(url)
    return str(local.resolve()) if os.path.isdir(local) else url
