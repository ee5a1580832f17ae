"""What authors say about their code in comments and docstrings."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from sweeper_analyzers.facts import Definition, DefKind, Flags, Prose, Suppression, is_private
from sweeper_analyzers.mentions import IDENTIFIER
from sweeper_analyzers.scan.statements import Walk
from sweeper_analyzers.scan.tables import find_tables

_SUPPRESSION = re.compile(r"#\s*sweeper:\s*ignore(-file)?(?:\[([^\]]*)\])?")
_NOQA = re.compile(
    r"noqa(?!:)|noqa:.*F(401|811)|unused-import|W0611|UnusedImport|pyflakes|nopycln|NoQA|side.effect"
    r"|noinspection|lint:|\bkeep\b|needed|required|regist",
    re.IGNORECASE,
)
_FILE_NOQA = re.compile(
    r"#\s*((flake8|ruff)[:=]\s*noqa(?!:)|(flake8|ruff):.*F401|pylint:.*(unused-import|W0611))"
)
_OWN_LINE = re.compile(r"\s+(?:\w+ as )?(\w+),\s*#")
_SHIM_HINTS = "preserv,deprecat,warning,compat,kept,keep ,export,pickle,do not ,don't ,support".split(",")
_SHIM = re.compile(
    r"(deprecation|future|removedin\w+)warning|@[\w.]*deprecat|\.\. deprecated|(backwards?|bw)[- ]?compat"
    r"|for compat|compat\w* (name|alias|wrapper)|kept for|keep (this|it) (here|around|for)"
    r"|preserv.* imports|re-?export"
    r"|continues? to support|support old|unpickle|pickles|(do not|don't) (remove|delete)|(?P<weak>deprecat)"
)
_KEEP_HINTS = frozenset(
    "todo fixme xxx future yet someday experimental temporarily temporary debug debugging legacy manual"
    " manually retain keep kept disabled pylint noqa unreachable reach reserved".split()
)
_KEPT_STUBS = re.compile(
    r"temporarily\s+disabled|\b(signatures|stubs|placeholders|functions)\s+(are|is)\s+(preserved|kept|retained)",
    re.IGNORECASE,
)
_SAYS_KEPT = re.compile(
    r"\b(keep|keeping|kept|leaving|left)( (this|it|these|them))?"
    r" (around|on purpose|(here )?for (now|later|reference|(the )?future))|\bfor future use",
    re.IGNORECASE,
)
_SERVICE = frozenset("used Used needed Needed required Required API".split())
_USER = re.compile(r"(?:(?i:used|needed|required) by|API (?:\w+ )?for) ([A-Z]\w+)")
_GENERATED_EDGE = re.compile(r"#\W*(START|BEGIN|END)\b.*GENERATED", re.IGNORECASE)


def find_prose(walk: Walk, definitions: list[Definition]) -> Prose:
    """Return what comments and docstrings say: hints to keep code, and the names that they mention."""
    by_name = {found.name: found for found in definitions if found.kind is not DefKind.IMPORT}
    keep_hints, mentioned = [], set()
    users: list[tuple[int, str]] = []
    has_docstring = definitions[0].flags & Flags.DOCSTRING
    docstring = walk.lines[walk.layout.starts[0] - 1 : walk.layout.ends[0]] if has_docstring else ()
    keeps_stubs = bool(_KEPT_STUBS.search(" ".join(docstring)))
    says_kept = False
    for line, text in _prose(walk):
        words = IDENTIFIER.findall(text)
        if _SAYS_KEPT.search(text):
            says_kept = True
            keep_hints.append(_end_of_comment(walk, line))
        if not _KEEP_HINTS.isdisjoint(map(str.lower, words)):
            keep_hints.append(line)
        if not _SERVICE.isdisjoint(words):
            users += ((line, name) for name in _USER.findall(text))
        for name in by_name.keys() & words:
            if not by_name[name].start_line - 1 <= line <= by_name[name].end_line:
                mentioned.add(name)
    return Prose(
        tuple(sorted(keep_hints)),
        tuple(sorted(mentioned)),
        tuple(sorted(users)),
        find_tables(walk.lines, definitions),
        keeps_stubs,
        says_kept,
    )


def _end_of_comment(walk: Walk, line: int) -> int:
    """The last line of the block of comments that a line is in, as a long one starts far above its code."""
    while line + 1 in walk.layout.comments and walk.lines[line].lstrip().startswith("#"):
        line += 1
    return line


def _prose(walk: Walk) -> Iterator[tuple[int, str]]:
    """The comments and the strings that stand alone, each with its first line."""
    yield from walk.layout.comments.items()
    lines, starts, ends = walk.lines, walk.layout.starts, walk.layout.ends
    for index in walk.docstring_lines:
        yield starts[index], "\n".join(lines[starts[index] - 1 : ends[index]])


def find_suppressions(walk: Walk) -> tuple[Suppression, ...]:
    """Return the lines that a comment exempts from findings, or marks as generated."""
    starts, ends = walk.layout.starts, walk.layout.ends
    suppressions: list[Suppression] = []
    opened = 0
    for line, comment in walk.layout.comments.items():
        # A generator rewrites whatever stands between its marks.
        if edge := _GENERATED_EDGE.match(comment):
            generated = starts[bisect_left(starts, opened) : bisect_left(starts, line)] if opened else ()
            suppressions += (Suppression(start, ()) for start in generated)
            opened = 0 if edge[1].upper() == "END" else line
        if match := _SUPPRESSION.search(comment):
            # A comment on a line of its own speaks for the next statement.
            index = bisect_left(ends, line)
            subject = max(line, starts[index]) if index < len(starts) else line
            kinds = tuple(kind.strip() for kind in (match[2] or "").split(",") if kind.strip())
            suppressions.append(Suppression(0 if match[1] else subject, kinds))
    return tuple(suppressions)


def mark_comments(walk: Walk, definitions: list[Definition]) -> None:
    """Set the COMMENTED, NOQA and SHIM flags of definitions from the text in and above them."""
    comments = walk.layout.comments
    comment_lines = list(comments)
    statement_ends = set(walk.layout.ends)
    has_file_noqa = any(_FILE_NOQA.match(c) for line, c in comments.items() if line not in statement_ends)
    shims = _shim_lines(walk.source)
    if shims and definitions[0].flags & Flags.DOCSTRING:
        # A docstring's opening words are about its whole module.
        opening = walk.body[0].start_line
        definitions[0].flags |= Flags.SHIM * any(opening <= line <= opening + 1 for line, _ in shims)
    for definition in definitions[1:]:
        first = definition.start_line
        while first - 1 in comments and first - 1 not in statement_ends:
            first -= 1
        start, stop = bisect_left(comment_lines, first), bisect_left(comment_lines, definition.end_line + 1)
        own = comment_lines[start:stop]
        if own:
            definition.flags |= Flags.COMMENTED
        if definition.kind is DefKind.IMPORT:
            near = [line for line in own if line >= definition.start_line - 1]
            near = [line for line in near if not _is_for_another(walk, line, definition.name)]
            if has_file_noqa or any(_NOQA.search(comments[line]) for line in near):
                definition.flags |= Flags.NOQA
        for line, is_weak in shims[bisect_left(shims, (first, False)) :]:
            if line > definition.end_line:
                break
            in_comment = definition.kind is not DefKind.IMPORT or line in comments
            if in_comment and not (is_weak and is_private(definition.name)):
                definition.flags |= Flags.SHIM
                break
    # A comment above a run of aliases speaks for them all.
    for above, below in pairwise(definitions) if shims else ():
        if below.kind is DefKind.VARIABLE and below.target and below.start_line == above.end_line + 1:
            below.flags |= above.flags & Flags.SHIM if above.kind is DefKind.VARIABLE else 0


def _is_for_another(walk: Walk, line: int, name: str) -> bool:
    """Whether a comment stands beside a different name, in an import that gives each its own line."""
    alone = _OWN_LINE.match(walk.lines[line - 1])
    return alone is not None and alone[1] != name


def _shim_lines(source: str) -> list[tuple[int, bool]]:
    """Each line that speaks of a shim, and whether it only says "deprecated"."""
    lowered = source.lower()
    found = set()
    for hint in _SHIM_HINTS:
        at = lowered.find(hint)
        while at >= 0:
            end = lowered.find("\n", at) % (len(lowered) + 1)
            if matches := list(_SHIM.finditer(lowered, lowered.rfind("\n", 0, at) + 1, end)):
                found.add((lowered.count("\n", 0, at) + 1, all(match["weak"] for match in matches)))
            at = lowered.find(hint, end)
    return sorted(found)
