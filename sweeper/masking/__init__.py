"""Keeps credentials out of all text that leaves the machine. Masking never changes the number of lines."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec

from sweeper.masking.patterns import MASK, Span, spans_anywhere, spans_in_settings
from sweeper.masking.syntax import secret_spans, spans_in_prose
from sweeper.masking.tokens import read_statements

__all__ = [
    "MASK",
    "hide_keys",
    "hide_literals",
    "is_secret_file",
    "mask",
    "mask_diff",
    "mask_file",
    "secret_literals",
]

_SECRET_FILES = GitIgnoreSpec.from_lines(
    """
    .env .env.* *.env .envrc .netrc _netrc .pypirc .npmrc .pgpass .htpasswd .git-credentials .dockercfg
    .boto .s3cfg .my.cnf .vault-token .ssh/ .aws/ .gnupg/ .kube/ .docker/ .secrets/ .secrets .secrets.*
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.jks *.tfvars *.tfvars.json *.tfstate
    kubeconfig* secret secret.* *secrets.* secrets/ credentials *credentials.* client_secret*.json
    service[-_]account*.json token.json auth.json
    !*.py secrets.py local_settings.py
    """.split()
)
_PYTHON = (".py", ".pyi")
_HUNK = re.compile(r"(?m)^(@@+ [-+\d, ]+ @@+)((?: .*)?$(?:\n(?!--- .*\n\+\+\+ )(?:[-+ \\].*|$))*)")
_TELLING_PREFIX = 16


def is_secret_file(path: str) -> bool:
    return _SECRET_FILES.match_file(path.lower())


def mask(text: str, keys: Iterable[str] = ()) -> str:
    """Hide the given keys, and the credentials in prose or in scraps of code. Call it before cutting text."""
    return _mask_prose(hide_keys(text, keys))


@lru_cache(maxsize=256)  # Each docket goes to several seats.
def _mask_prose(text: str) -> str:
    return _hide(text, spans_in_prose(text) + spans_anywhere(text))


def mask_file(path: str, text: str) -> str:
    """Hide the credentials in a whole file. A path that ends in `.diff` stands for a diff of Python files."""
    if path.endswith(".diff"):
        return mask_diff("a.py", text)
    return _hide(text, _spans_in_file(path, text))


def mask_diff(path: str, diff: str) -> str:
    """Hide the credentials in a unified diff of the file at `path`, reading each side as the code it is."""

    def mask_hunk(hunk: re.Match[str]) -> str:
        # After the line numbers git repeats a line from above, which may open the statement.
        lines = hunk[2].split("\n")
        masked = list(lines)
        for other_side in "+-":
            numbers = [number for number, line in enumerate(lines) if not line.startswith((other_side, "\\"))]
            side = "\n".join(masked[number][1:] for number in numbers)
            # A hunk may start inside a long string, which makes its code look like text, and the reverse.
            hidden = _hide(side, [*_spans_in_file(path, side), *spans_in_prose(side)])
            for number, line in zip(numbers, hidden.split("\n"), strict=True):
                masked[number] = lines[number][:1] + line
        return hunk[1] + "\n".join(masked)

    hunks_masked = _HUNK.sub(mask_hunk, diff)
    return mask(hunks_masked) if path.endswith(_PYTHON) else mask_file("settings", hunks_masked)


@lru_cache(maxsize=256)  # A file has many findings.
def secret_literals(path: str, source: str) -> frozenset[str]:
    """The lines of each string that holds a credential. In a secret file, any string may be one."""
    spans = ((0, len(source)),) if is_secret_file(path) else _spans_in_file(path, source)
    if not spans:
        return frozenset()
    hidden = bytearray(len(source))
    for start, end in spans:
        hidden[start:end] = b"\1" * (end - start)
    return frozenset(
        line[0].strip()
        for token in read_statements(source)[1]
        if token.kind == "string"
        for line in re.finditer(r".*\S", token.text)
        if any(hidden[token.start + line.start() : token.start + line.end()])
    )


def hide_literals(text: str, literals: Iterable[str]) -> str:
    """Hide these literals where text quotes them, whole or cut short, or gives them a line of their own."""
    for literal in sorted(literals, key=lambda literal: (-len(literal), literal)):
        if (start := literal[:_TELLING_PREFIX]) in text:
            whole = rf"""{re.escape(literal)}(?= *(?:["']|$))"""
            cut = rf"""|{re.escape(start)}[^"'\n]*""" if start != literal else ""
            text = re.sub(rf"""(?m)(["'] *|^[-+]?[ \t]*)(?:{whole}{cut})""", rf"\1{MASK}", text)
    return text


def hide_keys(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        # A shorter one is a stand-in for a server that takes no key, and may be a common word.
        if len(key) >= 8:
            text = text.replace(key, MASK)
    return text


@lru_cache(maxsize=64)  # Code is searched for its literals, and then masked.
def _spans_in_file(path: str, text: str) -> tuple[Span, ...]:
    if path.endswith(_PYTHON):
        return *secret_spans(text), *spans_anywhere(text)
    return *spans_in_settings(text), *spans_in_prose(text), *spans_anywhere(text)


def _hide(text: str, spans: Iterable[Span]) -> str:
    """Replace each span line by line, keeping the indentation. Spans may overlap."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    pieces, position = [], 0
    for start, end in merged:
        pieces += [text[position:start], re.sub(r"\S.*", MASK, text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])
