"""Where each part of a listing is, without repeating what the last heading said."""

import posixpath
import re

from sweeper.jury.workspace import Workspace, one_line
from sweeper_analyzers.candidates import Site

# Bases that run over several lines are left out.
_HEADER = re.compile(r"(async )?def (\w+).*|class (\w+(?:\([^:#]*\)(?=\s*:))?).*")


class Places:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last_path = ""

    def of_site(self, site: Site) -> str:
        scope = self._scope(site.path, site.start_line, None)
        return f"{self._path(site.path)}:{site.start_line}-{site.end_line}{scope}"

    def of_line(self, path: str, line: int, indent: int) -> str:
        return self._path(path) + self._scope(path, line, indent)

    def _path(self, path: str) -> str:
        last, self._last_path = self._last_path, path
        folder, name = posixpath.split(path)
        if path == last:
            return "ibid."
        return one_line(f"./{name}" if folder and folder == posixpath.dirname(last) else path)

    def _scope(self, path: str, line: int, indent: int | None) -> str:
        """Name the classes and functions around a line.

        A class comes with its bases, which tell of hooks and of where shared code could live.
        """
        headers = self._workspace.enclosing(path, line, indent)
        names = [_HEADER.sub(r"\1\2\3", header) for header in headers]
        return f" in {one_line('.'.join(names), 120)}" if names else ""
