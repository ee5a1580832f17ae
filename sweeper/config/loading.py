"""Lays the configuration files over one another: the user's, the repository's, then --config."""

import os
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sweeper.config.consent import is_allowed
from sweeper.config.files import read_toml, user_folder
from sweeper.config.mistakes import explain
from sweeper.config.patterns import from_root
from sweeper.config.settings import TRUSTED_ONLY, Settings
from sweeper.errors import SweeperError
from sweeper.progress import Progress

Layer = dict[str, Any]

# Merged key by key. A seat or a forge is replaced whole, so a key never meets another file's endpoint.
_MERGED_TABLES = ("paths", "analysis", "budget", "jury", "batch")
_SEATS = ("jurors", "judge", "implementer")
_NAMES_OUR_TABLE = re.compile(rb"""^\W*tool["'\s]*\.["'\s]*sweeper\b""", re.MULTILINE)


def user_file() -> Path:
    return user_folder() / "config.toml"


def repository_files(root: Path) -> list[Path]:
    """The repository's files that hold settings. Only the first counts."""
    own, pyproject = root / "sweeper.toml", root / "pyproject.toml"
    return [path for path in (own, pyproject) if path.is_file() and (path == own or _has_our_table(path))]


def load_settings(root: Path, config: Path | None, progress: Progress) -> Settings:
    """The settings for a repository. The per-user file's models count only where the user allowed them."""
    return _merged(root, config, progress, with_user_seats=is_allowed(root))


def load_jury_settings(root: Path, config: Path | None, progress: Progress, *, sends_code: bool) -> Settings:
    """The same, for a command that asks models. It says when the user's models are left out.

    A dry run and `doctor` send no code, so they get those models in any repository.
    """
    if is_allowed(root):
        return load_settings(root, config, progress)
    with_seats = _merged(root, config, Progress(), with_user_seats=True)
    without_seats = load_settings(root, config, progress)
    if with_seats != without_seats:
        progress.note(
            f"The models in {user_file()} may not see this repository's code."
            f" To allow it, run `sweeper init --jury` in {root}"
        )
    return without_seats if sends_code else with_seats


def user_settings() -> Settings:
    """The per-user file alone."""
    return Settings.model_validate(_user_layer())


def trusted_budget(config: Path | None) -> int:
    """The cap on tokens that the --config file sets, or else the per-user file."""
    chosen = _validated(_read(config), config) if config else {}
    return int(chosen.get("budget", {}).get("tokens", user_settings().budget.tokens))


def repository_budget(root: Path) -> int | None:
    """The cap on tokens that a repository's own file asks for, if it does."""
    caps = (_read(path).get("budget", {}).get("tokens") for path in repository_files(root))
    return next(caps, None)


def setting_origin(root: Path, config: Path | None, table: str, key: str) -> Path | None:
    """The file whose value of a setting wins, for a setting that any file may make."""
    files = (config, *repository_files(root)[:1], user_file())
    return next(
        (path for path in files if path and path.is_file() and key in _read(path).get(table, {})), None
    )


def _merged(root: Path, config: Path | None, progress: Progress, *, with_user_seats: bool) -> Settings:
    """Merge the user's, the repository's and the --config file's settings, and validate them."""
    user = _user_layer()
    if not with_user_seats:
        user = {key: value for key, value in user.items() if key not in _SEATS}
    chosen = _validated(_read(config), config) if config else {}
    repository = _repository_layer(root, config, progress)
    raised: list[str] = []
    limits = Settings.model_validate(user).budget.model_dump()
    repository["budget"] = _lowered(limits, repository.get("budget", {}), raised)
    if raised and "budget" not in chosen:
        progress.note(
            f"Ignored {', '.join(raised)}: a repository's own file can only lower the budget."
            f" Raise it with --budget, with --config or in {user_file()}"
        )

    layers = (user, repository, chosen)
    for layer in layers:
        # A repository's `/build` is its own folder, even in a checkout that lies under /build.
        _anchor_paths(layer, root, may_cover_root=layer is not repository)
    merged = user | repository | chosen
    for table in _MERGED_TABLES:
        merged[table] = {key: value for layer in layers for key, value in layer.get(table, {}).items()}
    # No file lifts what the user hides or protects. The last pattern wins, so the user's go last.
    for key in merged["paths"]:
        merged["paths"][key] = [
            pattern for layer in (repository, chosen, user) for pattern in layer.get("paths", {}).get(key, ())
        ]
    for key in merged["analysis"].keys() & {"keep", "disable"}:
        merged["analysis"][key] = [
            *dict.fromkeys([*user.get("analysis", {}).get(key, ()), *merged["analysis"][key]])
        ]
    merged["rules"] = _all_rules((repository, chosen, user), progress)
    merged["analysis"]["site_packages"] = [
        str(_folder(root, name)) for name in merged["analysis"].get("site_packages", ())
    ]
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        raise SweeperError(f"The configuration files disagree: {explain(error, Settings)}") from None


def _user_layer() -> Layer:
    return _validated(_read(user_file()), user_file()) if user_file().is_file() else {}


def _anchor_paths(layer: Layer, root: Path, *, may_cover_root: bool) -> None:
    paths = layer.get("paths", {})
    for key in paths:
        paths[key] = from_root(paths[key], root, may_cover_root=may_cover_root)
    for rule in layer.get("rules", ()):
        rule["protect"] = from_root(rule.get("protect", ()), root, may_cover_root=may_cover_root)


def _all_rules(layers: Iterable[Layer], progress: Progress) -> list[Layer]:
    """Return every file's rules. One whose number an earlier file has taken gets a free number."""
    written = [rule for layer in layers for rule in layer.get("rules", ())]
    free_numbers = count(max((rule["number"] for rule in written), default=0) + 1)
    rules: dict[int, Layer] = {}
    for index, rule in enumerate(written):
        if rule in written[:index]:
            continue
        number = next(free_numbers) if rule["number"] in rules else rule["number"]
        if number != rule["number"]:
            progress.note(
                f"Two files have a rule {rule['number']}, and both apply."
                f" Here rule {number} is: {' '.join(rule['text'].split())}"
            )
        rules[number] = rule | {"number": number}
    return list(rules.values())


def _has_our_table(pyproject: Path) -> bool:
    try:
        tools = read_toml(pyproject).get("tool")
    except SweeperError:
        # A broken pyproject.toml is our concern only if it speaks to us.
        return bool(_NAMES_OUR_TABLE.search(pyproject.read_bytes()))
    return isinstance(tools, dict) and "sweeper" in tools


def _read(path: Path) -> Layer:
    """Return a TOML file's settings: the whole file, or its [tool.sweeper] table."""
    document = read_toml(path)
    tools = document.get("tool")
    if path.name != "pyproject.toml" and not (isinstance(tools, dict) and document.keys() == {"tool"}):
        return document
    if isinstance(tools, dict) and isinstance(table := tools.get("sweeper"), dict):
        return table
    raise SweeperError(f"{path} has no [tool.sweeper] table. Put Sweeper's settings in one.")


def _validated(layer: Layer, path: Path) -> Layer:
    """Validate one file's settings.

    Each file is checked alone, so that a mistake is reported with its file.
    """
    try:
        return Settings.model_validate(layer).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise SweeperError(f"{path}: {explain(error, Settings)}") from None


def _folder(root: Path, name: str) -> Path:
    return Path(os.path.realpath(root / os.path.expanduser(name)))


def _repository_layer(root: Path, config: Path | None, progress: Progress) -> Layer:
    """The repository's settings, less those that only a trusted file may make."""
    files = repository_files(root)
    if len(files) > 1:
        progress.note(f"{files[0]} is used, and [tool.sweeper] in pyproject.toml is ignored.")
    if not files or (config and files[0].samefile(config)):
        return {}
    path = files[0]
    written = _read(path)
    layer = _validated({key: value for key, value in written.items() if key not in TRUSTED_ONLY}, path)
    ignored = [key for key in TRUSTED_ONLY if key in written]
    folders = layer.get("analysis", {}).get("site_packages", ())
    if not all(name.isprintable() and _folder(root, name).is_relative_to(root.resolve()) for name in folders):
        del layer["analysis"]["site_packages"]
        ignored.append("analysis.site_packages")
    if layer.get("batch", {}).pop("pass_env", None):
        ignored.append("batch.pass_env")
    if ignored:
        progress.note(
            f"Ignored {', '.join(ignored)} in {path}: a repository's own file cannot choose models,"
            f" endpoints, keys, variables or outside folders. If you trust it, pass --config {path}"
        )
    return layer


def _lowered(limits: Layer, wanted: Layer, raised: list[str], table: str = "budget") -> Layer:
    """The limits, with each cap that the repository wants lower. The names of the others go in `raised`."""
    caps = dict(limits)
    for key, cap in wanted.items():
        if isinstance(cap, dict):
            caps[key] = _lowered(limits[key], cap, raised, f"{table}.{key}")
        elif limits.get(key) is None or cap <= limits[key]:
            caps[key] = cap
        else:
            raised.append(f"{table}.{key}")
    return caps
