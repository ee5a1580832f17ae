"""Branch names, commit messages and pull requests, as a maintainer reads them."""

import posixpath
import re
import textwrap
from collections.abc import Container, Mapping, Sequence
from functools import cache
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from sweeper.batch.plan import Cleanup
from sweeper.batch.refs import PREFIX, TRAILER
from sweeper.records import DiffCheck
from sweeper.rules.catalogue import RULE_TEXTS
from sweeper.store.batches import Review
from sweeper_analyzers.candidates import Kind

_THEMES: dict[str, str] = {
    Kind.DUPLICATE_FUNCTION: "Merge duplicate functions",
    Kind.DUPLICATE_BLOCK: "Extract repeated blocks",
    Kind.SHARED_CONFIG: "Share repeated configuration",
    Kind.PASS_THROUGH: "Drop pass-throughs",
    Kind.DEAD_CODE: "Remove dead code",
    Kind.UNUSED_PUBLIC: "Remove unused public names",
    Kind.UNUSED_IMPORT: "Remove unused imports",
}
# Where a forge would see a mention, a reference that can close an issue, or an order to skip CI.
_TRIGGER = re.compile(
    r"(?<=@)(?=\w)|(?<=[#!])(?=\d)|(?<=\bGH-)(?=\d)|(?<=/issues/)|(?<=/pull/)|(?<=/pulls/)|(?<=/work_items/)"
    r"|(?<=\[)(?=(skip|no|ci|actions)[ _-])|(?<=<)(?=!--)",
    re.IGNORECASE,
)
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_TEXT = 600
_LONGEST_BODY = 50_000


def branch_name(cleanups: Sequence[Cleanup], taken: Container[str]) -> str:
    area = _area(cleanups).removesuffix(".py").removesuffix("/__init__").removeprefix("src/")
    words = f"{cleanups[0].candidate.kind} {' '.join(area.split('/')[-2:])}"
    stem = PREFIX + "-".join(re.findall("[a-z0-9]+", words.lower()))[:60].rstrip("-")
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def title(cleanups: Sequence[Cleanup]) -> str:
    if len(cleanups) == 1:
        return _subject(cleanups[0])
    area = _area(cleanups)
    return _inert(_THEMES.get(cleanups[0].candidate.kind, "Tidy up") + (f" in {area}" if area else ""), 120)


def commit_message(cleanup: Cleanup) -> str:
    why = textwrap.fill(_inert(cleanup.candidate.why), 72, break_long_words=False, break_on_hyphens=False)
    trailers = f"{TRAILER}: {cleanup.id}\n"
    if cleanup.patch.model:
        trailers += f"Sweeper-Written-By: {_inert(cleanup.patch.model)}\n"
    return f"{_subject(cleanup)}\n\n{why}\n\n{trailers}"


def description(
    cleanups: Sequence[Cleanup],
    reviews: Mapping[str, Review],
    owners: Sequence[str],
    check: DiffCheck,
    tests: str | None,
) -> str:
    text = _template().render(
        cleanups=cleanups, reviews=reviews, owners=owners, check=check, tests=tests, rule_texts=RULE_TEXTS
    )
    if len(text) > _LONGEST_BODY:
        text = text[: text.rindex("\n### ", 0, _LONGEST_BODY)] + "\nThe commit messages give the rest."
    return text.strip()


def _subject(cleanup: Cleanup) -> str:
    return _inert(cleanup.candidate.title, 120)


def _area(cleanups: Sequence[Cleanup]) -> str:
    return posixpath.commonpath([path for cleanup in cleanups for path in cleanup.patch.paths])


def _inert(text: str, limit: int = _LONGEST_TEXT) -> str:
    """One line on which no forge will act. A zero-width space breaks each trigger."""
    line = " ".join(_UNSEEN.sub(" ", text).split())
    return _TRIGGER.sub("\u200b", line if len(line) <= limit else line[: limit - 1] + "…")


def _markdown(text: str) -> str:
    """Text that shows as itself. Only `code spans` keep their meaning."""
    parts = re.split(r"((?<!`)`[^`]+`(?!`))", _inert(text))
    parts[::2] = [re.sub(r"[\\`*_\[\]<>&~$|]|^[#+/-]", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def _code(text: str) -> str:
    return "`" + _inert(text).replace("`", "'") + "`"


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("sweeper.batch", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=_markdown, code=_code)
    return environment.get_template("pull_request.md.jinja")
