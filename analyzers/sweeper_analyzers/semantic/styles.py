"""The style that applies to each file, from the repository's configuration."""

from collections.abc import Callable
from functools import cache, partial

from sweeper_analyzers.link.modules import folder_of, join
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.style import Style, style_of


def style_for(project: Project, path: str) -> Style:
    """Return the style of a file. The settings of its distribution beat the repository's."""
    return project.shared(_styles)(project.tree.distribution(path), project.tree.top_package(path))


def _styles(project: Project) -> Callable[[str, str], Style]:
    tops = {project.tree.top_package(path) for path in project.modules}
    files = sorted(path for path, mentions in project.mentions.items() if mentions.style)
    return cache(partial(_read_style, project, tops, files))


def _read_style(project: Project, tops: set[str], files: list[str], distribution: str, package: str) -> Style:
    places = (".github/workflows", "", distribution)
    paths = (path for place in places for path in files if folder_of(path) == place)
    roots = {join(distribution, "src"), distribution}
    beside = {top.rpartition("/")[2] for top in tops if folder_of(top) in roots}
    # A script that nothing imports is left out, or adding one would outdate every cached patch.
    own = beside & project.imports.top_names | {package.rpartition("/")[2]}
    return style_of((setting for path in paths for setting in project.mentions[path].style), own)
