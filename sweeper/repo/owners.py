"""Who owns a file, by CODEOWNERS. Each forge looks in its own places, and has its own syntax."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from sweeper.repo.git import GitError, git, is_repository
from sweeper.repo.listing import read_regular

Owners = tuple[str, ...]
OwnersOf = Callable[[str], Owners]

_SHARED_PLACES = ("CODEOWNERS", "docs/CODEOWNERS")
_PLACES = {
    "github": (".github/CODEOWNERS", *_SHARED_PLACES),
    "gitlab": (*_SHARED_PLACES, ".gitlab/CODEOWNERS"),
    "gitea": (*_SHARED_PLACES, ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"),
}
_HOST_WORDS = {
    "github": "github",
    "gitlab": "gitlab",
    "gitea": "gitea",
    "forgejo": "gitea",
    "codeberg": "gitea",
}
# The most telling first.
_OWN_FILES = {
    ".gitea/CODEOWNERS": "gitea",
    ".forgejo/CODEOWNERS": "gitea",
    ".gitlab/CODEOWNERS": "gitlab",
    ".github/CODEOWNERS": "github",
    ".gitlab-ci.yml": "gitlab",
    ".gitea": "gitea",
    ".forgejo": "gitea",
}
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?(?P<host>[^:/]*)")
_RULE = re.compile(r"(?P<pattern>(?:\\.|[^\s\\])+)(?P<rest>.*)")
_SECTION = re.compile(r"\^?\[(?P<name>[^\]]+)\](?:\[\d+\])?(?P<rest>\s.*|$)")
_SECONDS_TO_MATCH = 0.1


def read_owners(root: Path) -> OwnersOf:
    """Return a lookup from path to owners. A line that the forge would pass over is passed over."""
    forge = _forge_of(root)
    parse = {"github": _github_owners, "gitlab": _gitlab_owners, "gitea": _gitea_owners}[forge]
    return cache(parse(_read_lines(root, _PLACES[forge])))


def _forge_of(root: Path) -> str:
    """Tell the forge by the name of origin's host, or else by its own files, or else by the syntax in use."""
    host = _origin_host(root)
    signs = [forge for word, forge in _HOST_WORDS.items() if word in host]
    signs += [forge for path, forge in _OWN_FILES.items() if (root / path).exists()]
    if signs:
        return signs[0]
    lines = _read_lines(root, _SHARED_PLACES)
    patterns = [line.split()[0] for line in lines]
    # No regular expression starts with `*`.
    if any(".*" in pattern for pattern in patterns) and not any(line.startswith("*") for line in lines):
        return "gitea"
    return "gitlab" if any(line.startswith("!") or _SECTION.match(line) for line in lines) else "github"


def _origin_host(root: Path) -> str:
    if is_repository(root):
        with suppress(GitError):
            if address := _HOST.match(os.fsdecode(git(root, "remote", "get-url", "origin"))):
                return address["host"].lower()
    return ""


def _read_lines(root: Path, places: tuple[str, ...]) -> list[str]:
    """The lines of the first file that exists, less comments and blank lines."""
    for place in places:
        with suppress(OSError):
            if (content := read_regular(f"{root}/{place}")) is not None:
                is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
                text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
                return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    return []


def _github_owners(lines: list[str]) -> OwnersOf:
    """Read CODEOWNERS as GitHub does.

    Patterns as in .gitignore, without `!` and `[ ]`. The last that matches wins.
    """
    rules = []
    for rule in filter(None, map(_RULE.match, lines)):
        pattern = rule["pattern"]
        if not re.search(r"^!|(?<!\\)\[", pattern):
            # Unlike in .gitignore, `docs/*` does not reach into subfolders.
            patterns = [pattern, f"!{pattern}/**"] if pattern.endswith("/*") else [pattern]
            with suppress(ValueError, re.error):
                rules.append((GitIgnoreSpec.from_lines(patterns), rule["rest"].partition("#")[0].split()))
    return lambda path: next((tuple(owners) for spec, owners in reversed(rules) if spec.match_file(path)), ())


def _gitlab_owners(lines: list[str]) -> OwnersOf:
    """Read CODEOWNERS as GitLab does.

    Each section adds the owners of its last matching line, unless one of its `!` lines matches.
    """
    sections: dict[str, list[tuple[str, Owners]]] = defaultdict(list)
    exclusions: dict[str, list[str]] = defaultdict(list)
    name = ""
    default: Owners = ()
    for line in lines:
        if heading := _SECTION.match(line):
            name, default = heading["name"].lower(), _mentions(heading["rest"])
        elif rule := _RULE.match(line):
            pattern = re.sub(r"\\([ #])", r"\1", rule["pattern"])
            if pattern.startswith("!"):
                exclusions[name].append(pattern[1:])
            else:
                sections[name].append((pattern, _mentions(rule["rest"]) or default))

    def owners_of(path: str) -> Owners:
        found: list[str] = []
        for name, rules in sections.items():
            if not any(_gitlab_matches(pattern, path) for pattern in exclusions[name]):
                matching = (owners for pattern, owners in reversed(rules) if _gitlab_matches(pattern, path))
                found += next(matching, ())
        return tuple(dict.fromkeys(found))

    return owners_of


def _mentions(text: str) -> Owners:
    """Return the owners that a GitLab line names.

    GitLab has no comments at the end of a line, and takes any user, group or address there.
    """
    return tuple(word for word in text.split() if "@" in word)


def _gitlab_matches(pattern: str, path: str) -> bool:
    """Match a path as GitLab does.

    A relative pattern matches at any depth, and only one that ends in `/` matches a folder's files.
    """
    pattern = pattern[1:] if pattern.startswith("/") else f"**/{pattern}"
    *folders, file = (f"{pattern}**/*" if pattern.endswith("/") or not pattern else pattern).split("/")
    *parents, name = path.split("/")
    # How many of the path's folders the pattern so far can stand for.
    depths = {0}
    for folder in folders:
        if folder == "**" and depths:
            depths = set(range(min(depths), len(parents) + 1))
        else:
            depths = {depth + 1 for depth in depths - {len(parents)} if fnmatchcase(parents[depth], folder)}
    return len(parents) in depths and fnmatchcase(name, file)


def _gitea_owners(lines: list[str]) -> OwnersOf:
    """Read CODEOWNERS as Gitea does.

    Regular expressions for the whole path, which `!` negates. Every line that matches adds its owners.
    """
    # Slow to import, and few repositories need it.
    import regex

    rules = []
    for pattern, *owners in filter(None, (list(_gitea_words(line)) for line in lines)):
        with suppress(regex.error):
            expression = regex.compile(f"^{pattern.removeprefix('!').removeprefix('/')}$")
            rules.append((expression, pattern.startswith("!"), owners))

    def owners_of(path: str) -> Owners:
        found = []
        for rule in list(rules):
            expression, negated, owners = rule
            try:
                if bool(expression.search(path, timeout=_SECONDS_TO_MATCH)) != negated:
                    found += owners
            except TimeoutError:  # It backtracks without end, and must not stall the sweep.
                rules.remove(rule)
        return tuple(dict.fromkeys(found))

    return owners_of


def _gitea_words(line: str) -> Iterator[str]:
    """Split a line into words as Gitea does.

    A backslash makes the next character plain, so one for the regular expression is written twice.
    """
    for word in re.findall(r"(?:\\.|[^\s\\#])+|#", line):
        if word == "#":
            return
        yield re.sub(r"\\(.)", r"\1", word)
