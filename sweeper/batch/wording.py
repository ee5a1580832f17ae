"""Branch names, commit messages and pull requests, as a maintainer reads them."""

import posixpath
import re
import textwrap
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cache
from itertools import count, pairwise
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from sweeper.batch.plan import Cleanup, CommandResults
from sweeper.batch.refs import PREFIX
from sweeper.batch.selection import WAITS_FOR
from sweeper.kinds import analyzer_of
from sweeper.markdown import code_of, inert, text_of
from sweeper.records import DiffCheck
from sweeper.rules.catalogue import RULE_TEXTS, Rule
from sweeper.store.batches import StoredReview
from sweeper.store.merges import TRAILER
from sweeper.store.patches import patch_digest
from sweeper_analyzers.wording import listed

DRAFT_PREFIX = f"{PREFIX}draft-"
_VARIABLE = re.compile(r"""(?<![\w-])([A-Za-z_]\w*=)(?:"[^"]*"|'[^']*'|[^\s;&|"'])+""")
_LONGEST_BODY = 50_000
_PATCHES = re.compile(r"<!-- sweeper patches:([\w= ]*)-->")


def branch_name(cleanups: Sequence[Cleanup], taken: Container[str]) -> str:
    area = _area(cleanups).removesuffix(".py").removesuffix("/__init__").removeprefix("src/")
    words = f"{cleanups[0].candidate.kind} {' '.join(area.split('/')[-2:])}"
    prefix = DRAFT_PREFIX if any(cleanup.waits_for for cleanup in cleanups) else PREFIX
    stem = prefix + "-".join(re.findall("[a-z0-9]+", words.lower()))[:60].rstrip("-")
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def title(cleanups: Sequence[Cleanup]) -> str:
    """Return a pull request's title: its one commit's subject, or the kind of cleanup and where."""
    if len(cleanups) == 1:
        return _subject(cleanups[0])
    # The files and folders below the one that holds them all, the most edited first.
    depth = len(PurePosixPath(_area(cleanups)).parts) + 1
    below = defaultdict(list)
    for path in (path for cleanup in cleanups for path in cleanup.patch.paths):
        below[PurePosixPath(path).parts[:depth]].append(path)
    places = [posixpath.commonpath(paths) for paths in sorted(below.values(), key=len, reverse=True)]
    titles = list(dict.fromkeys(analyzer_of(cleanup.candidate.kind).batch_title for cleanup in cleanups))
    actions = titles[:1]
    for previous, action in pairwise(titles):
        verb, _, rest = action.partition(" ")
        actions.append(rest if previous.startswith(f"{verb} ") else action[:1].lower() + action[1:])
    return inert(f"{listed(actions)} in {listed(places)}", 160)


def commit_message(cleanup: Cleanup) -> str:
    why = textwrap.fill(inert(cleanup.candidate.why), 72, break_long_words=False, break_on_hyphens=False)
    trailers = f"{TRAILER}: {cleanup.id}\n"
    if cleanup.patch.model and cleanup.patch.by_model:
        trailers += f"Sweeper-Written-By: {inert(cleanup.patch.model)}\n"
    return f"{_subject(cleanup)}\n\n{why}\n\n{trailers}"


def description(
    cleanups: Sequence[Cleanup],
    reviews: Mapping[str, StoredReview],
    owners: Sequence[str],
    check: DiffCheck,
    results: CommandResults,
) -> str:
    """Return a pull request's Markdown body, ending in a hidden list of its patches' digests."""
    # Only a test run can vouch for rule 9.
    rules = {rule: RULE_TEXTS[rule] for rule in check.rules if rule < Rule.TESTS_PASS}
    text = _template().render(
        cleanups=cleanups,
        reviews=reviews,
        owners=owners,
        check=check,
        results=results,
        rules=rules,
        waits_for=WAITS_FOR,
    )
    if len(text) > _LONGEST_BODY:
        text = text[: text.rindex("\n", 0, _LONGEST_BODY)] + "\n\nThe commit messages give the rest."
    patches = " ".join(f"{cleanup.id}={patch_digest(cleanup.patch)}" for cleanup in cleanups)
    return f"{text.strip()}\n\n<!-- sweeper patches: {patches} -->"


def patches_in(body: str) -> dict[str, str]:
    """Return the digest of each patch that a pull request's description names, by proposal."""
    marker = _PATCHES.search(body)
    return dict(re.findall(r"(\w+)=(\w+)", marker[1])) if marker else {}


def _subject(cleanup: Cleanup) -> str:
    candidate = cleanup.candidate
    prefix = analyzer_of(candidate.kind).commit_prefix
    if not prefix:
        return inert(candidate.title, 120)
    places = dict.fromkeys(site.symbol or site.path for site in candidate.sites)
    return inert(f"{prefix} {listed(list(places))}", 120)


def _command(command: str) -> str:
    """Return a command as code, without the values that it gives variables, as any may be a password."""
    return code_of(_VARIABLE.sub(r"\1…", command))


def _area(cleanups: Sequence[Cleanup]) -> str:
    return posixpath.commonpath([path for cleanup in cleanups for path in cleanup.patch.paths])


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("sweeper.batch", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=text_of, code=code_of, command=_command)
    return environment.get_template("pull_request.md.jinja")
