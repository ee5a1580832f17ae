"""What a written patch may touch besides its sites (rules 5 and 8). A codemod has its plan instead."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sweeper_analyzers.candidates import Site
from sweeper_analyzers.facts import Definition, DefKind, Signature
from sweeper_analyzers.mentions import IDENTIFIER
from sweeper_analyzers.rewriting.source import Source


class Reach:
    """The code that is tied to the sites by the names which a patch adds, drops or starts to use."""

    def __init__(
        self, sites: Sequence[Site], before: Mapping[str, Source], after: Mapping[str, Source]
    ) -> None:
        self._sites = sites
        self._before = before
        self._after = after
        self._changed_lines = {path: set(before[path].lines) ^ set(after[path].lines) for path in after}
        self._paths = {site.path for site in sites}
        self._site_names = {site.symbol.rpartition(".")[2] for site in sites if site.symbol}
        self._changed_names = set(self._site_names)
        """Also those of the definitions that come, go or change their signature in related files."""
        self._used_names: set[str] = set()
        """The words on the changed lines of those files."""
        joined = self._paths & after.keys()
        while joined:
            self._paths |= joined
            for path in joined:
                old, new = _signatures(before[path]), _signatures(after[path])
                changed = (symbol for symbol in old | new if old.get(symbol) != new.get(symbol))
                self._changed_names.update(symbol.rpartition(".")[2] for symbol in changed)
                self._used_names |= _words(self._changed_lines[path])
            joined = set(filter(self._is_tied, after.keys() - self._paths))

    def unrelated_paths(self) -> list[str]:
        return sorted(self._after.keys() - self._paths)

    def spans(self, path: str) -> Iterator[Site]:
        """Yield the lines of a file, as it was, that the patch may rewrite or remove."""
        before, after = self._before[path], self._after[path]
        if before.exists and not after.exists:
            yield Site(path, 1, len(before.lines), "")
            return
        for index, old in enumerate(before.facts.definitions[1:], 1):
            if old.kind is DefKind.IMPORT:
                continue
            versions = after.facts.find(before.facts.symbol(index))
            was = set(_lines(before, old))
            now = set(_lines(after, after.facts.definitions[versions[-1]])) if versions else set()
            if old.kind is DefKind.CLASS and versions:
                # It may gain a base.
                header = (line for line in now - was if line.lstrip().startswith("class "))
                if not self._changed_names.isdisjoint(_words(header) - {old.name}):
                    # Decorators may come first.
                    numbered = enumerate(_lines(before, old), old.start_line)
                    line = next(
                        (n for n, text in numbered if text.lstrip().startswith("class ")), old.start_line
                    )
                    yield Site(path, line, line, "")
            elif was != now and (
                (versions and self._holds_site(path, old))
                or (versions and self._changed_names & _words(was ^ now) - {old.name})
                or old.name in self._site_names
                or self._is_named_elsewhere(old.name, path, was | now)
            ):
                yield Site(path, old.start_line, old.end_line, "")

    def _holds_site(self, path: str, definition: Definition) -> bool:
        lines = range(definition.start_line, definition.end_line + 1)
        return any(site.path == path and site.start_line in lines for site in self._sites)

    def _is_named_elsewhere(self, name: str, home: str, own_lines: set[str]) -> bool:
        """Whether the patch adds or drops a use of a name, as of a helper that it extends or orphans."""
        return any(
            name in _words(lines - own_lines if path == home else lines)
            for path, lines in self._changed_lines.items()
        )

    def _is_tied(self, path: str) -> bool:
        """Whether a file without sites defines what related files use anew, or uses what they change."""
        before, after = self._before[path], self._after[path]
        if path.endswith("/__init__.py") and not (before.content.strip() or after.content.strip()):
            return any(other.startswith(path.removesuffix("__init__.py")) for other in self._paths)
        defined = {symbol.rpartition(".")[2] for symbol in _signatures(before) | _signatures(after)}
        return bool(defined & self._used_names or self._changed_names & _words(self._changed_lines[path]))


def _signatures(source: Source) -> dict[str, Signature]:
    return {
        source.facts.symbol(index): definition.signature
        for index, definition in enumerate(source.facts.definitions[1:], 1)
        if definition.kind is not DefKind.IMPORT
    }


def _lines(source: Source, definition: Definition) -> list[str]:
    return source.lines[definition.start_line - 1 : definition.end_line]


def _words(lines: Iterable[str]) -> set[str]:
    return set(IDENTIFIER.findall("\n".join(lines)))
