"""Label files: proposals with their own code in TOML, or verdicts on the backlog's ids in CSV."""

import csv
import io
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from sweeper.config.files import read_text, read_toml
from sweeper.config.mistakes import explain
from sweeper.config.section import Section
from sweeper.errors import SweeperError
from sweeper_analyzers.candidates import Kind

STARTER = Path(__file__).with_name("starter")
MAX_BYTES = 20_000_000

_GOOD = ("good", "yes", "y", "true", "1", "merged")
_BAD = ("bad", "no", "n", "false", "0", "dismissed")


def _is_good(label: object) -> bool:
    word = str(label).strip().lower()
    if word not in _GOOD + _BAD:
        raise ValueError(f"{label!r} is no label. Write good or bad")
    return word in _GOOD


def _inside(path: str) -> str:
    parts = path.replace("\\", "/").removeprefix("./").split("/")
    if {"", ".", ".."} & set(parts):
        raise ValueError(f"{path!r} is not a path from the root, such as shop/cart.py")
    return "/".join(parts)


_Path = Annotated[str, AfterValidator(_inside)]


class LabelledSite(Section):
    path: _Path
    start_line: int = Field(ge=1)
    end_line: int = Field(ge=1)
    symbol: str = ""


class Example(Section):
    """A proposal with a tiny repository of its own. No model sees its name, label, category or note."""

    name: str
    kind: Annotated[Kind, BeforeValidator(lambda kind: str(kind).strip().lower())]
    label: Annotated[bool, BeforeValidator(_is_good)]
    category: str = ""
    note: str = ""
    title: str = ""
    overlap: float | None = Field(None, ge=0, le=1)
    sites: tuple[LabelledSite, ...] = Field(min_length=1)
    files: dict[_Path, str]

    @model_validator(mode="after")
    def _sites_are_in_the_files(self) -> Self:
        for site in self.sites:
            if site.path not in self.files:
                raise ValueError(f"{self.name} has a site in {site.path}, which is not among its files")
            length = self.files[site.path].removesuffix("\n").count("\n") + 1
            if not site.start_line <= site.end_line <= length:
                raise ValueError(
                    f"{self.name} names lines {site.start_line}-{site.end_line} of {site.path},"
                    f" which has {length}"
                )
        return self


class _Examples(Section):
    proposals: tuple[Example, ...] = Field(min_length=1)


class Verdict(Section):
    """What someone says of a proposal in the backlog."""

    id: str
    label: bool
    category: str = ""


def read_labels(path: Path) -> list[Example] | list[Verdict]:
    """Read whole examples from a TOML file, or labels for proposal ids from a table."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise SweeperError(f"{path} is over {MAX_BYTES:,} bytes. Split it, or label fewer proposals.")
    match path.suffix.lower():
        case ".toml":
            return _read_examples(path)
        case ".csv" | ".tsv" | ".txt":
            return _read_verdicts(path)
    raise SweeperError(f"{path} is not a label file. Save it as .csv with id and label columns, or as .toml.")


def starter_set() -> list[Example]:
    return [example for path in sorted(STARTER.glob("*.toml")) for example in _read_examples(path)]


def _read_examples(path: Path) -> list[Example]:
    try:
        return list(_Examples.model_validate(read_toml(path)).proposals)
    except ValidationError as error:
        raise SweeperError(f"{path}: {explain(error, _Examples)}") from None


def _read_verdicts(path: Path) -> list[Verdict]:
    """Read one good or bad label for each proposal id from a table, skipping unlabelled rows."""
    verdicts: dict[str, Verdict] = {}
    for line, row in _rows(path):
        if not row.get("label") or row["label"].lower() == "label":
            continue  # Not labelled yet, or a repeated header.
        try:
            verdict = Verdict(
                id=row.get("id", "").lower(),
                label=_is_good(row["label"]),
                category=row.get("category", "").lower(),
            )
        except ValueError as error:
            raise SweeperError(f"{path}, line {line}: {error}.") from None
        if not verdict.id:
            raise SweeperError(f"{path}, line {line}: this label has no id. Add the proposal's id.")
        if verdicts.setdefault(verdict.id, verdict).label != verdict.label:
            raise SweeperError(f"{path}, line {line}: {verdict.id} is both good and bad. Keep one label.")
    if not verdicts:
        raise SweeperError(f"{path} labels nothing. Write good or bad in its label column.")
    return list(verdicts.values())


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, which may stand below a title and decides the delimiter."""
    stream = io.StringIO(read_text(path))
    for skipped, line in enumerate(stream, 1):
        delimiter = max(",;\t|", key=line.count)
        names = [re.sub(r"\W", "", cell).lower() for cell in line.split(delimiter)]
        if {"id", "label"} <= set(names):
            if names.count("label") > 1 or names.count("id") > 1:
                raise SweeperError(f"{path}, line {skipped}: id or label heads two columns. Rename one.")
            reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
            try:
                return [
                    (skipped + reader.line_num, dict(zip(names, map(str.strip, cells), strict=False)))
                    for cells in reader
                ]
            except csv.Error as error:
                raise SweeperError(
                    f"{path}, line {skipped + reader.line_num}: {error}. Mend its quotes."
                ) from None
    raise SweeperError(f"{path} has no header with the columns id and label. Add one above the rows.")
