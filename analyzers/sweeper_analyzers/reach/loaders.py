"""Code that loads modules by a computed name or path, and the folders in which it may look."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.knowledge import Names
from sweeper_analyzers.link.modules import PyModule, folder_of
from sweeper_analyzers.link.project import Project

_PATH_PART = re.compile(r"""(?<=["'/])\w+(?=/)|(?<=/)\w+(?=["'])""")
_OWN_PACKAGE = re.compile(r"__package__|(?<![.\w])(?<!Logger\()__name__(?! ==)")


@cache
def known(list_name: str) -> Names:
    """Return one of the lists in loading.toml."""
    return Names(tomllib.loads(Path(__file__).with_name("loading.toml").read_text("utf-8"))[list_name])


class Loaders:
    def __init__(self, project: Project) -> None:
        self._project = project
        modules = project.modules.values()
        self._folders = {folder_of(module.stem) for module in modules}
        self._folders_by_name = defaultdict(list)
        for folder in self._folders:
            self._folders_by_name[folder.rpartition("/")[2]].append(folder)
        names = {name for module in modules for name in module.facts.qualified_names}
        self._loading_names = {name for name in names if name in known("loaders")}
        self.files = {
            module
            for module in modules
            if "__import__" in module.facts.unbound_names
            or not self._loading_names.isdisjoint(module.facts.qualified_names)
        }
        self._definitions = {symbol_id for module in self.files for symbol_id in self._loading_in(module)}

    def _loading_in(self, module: PyModule) -> set[int]:
        """Return the definitions of a file that load modules, with their classes and their callers there."""
        facts = module.facts
        found = {
            index
            for index, definition in enumerate(facts.definitions)
            if "__import__" in facts.unbound_names
            or any(facts.qualified_names[name] in self._loading_names for name in definition.qualified_names)
        }
        found |= {facts.definitions[index].parent for index in found if facts.definitions[index].parent}
        for index, definition in enumerate(facts.definitions):
            if not found.isdisjoint(definition.uses):
                found.add(index)
        return {module.first + index for index in found}

    def folders_searched(self, module: PyModule, imported: Collection[PyModule]) -> set[str]:
        """Return the folders that a file may search, itself or through a loader among those it imports."""
        loaders = self.files.intersection((module, *imported))
        sites = [symbol_id for symbol_id in module.ids if self._loads(symbol_id)] if loaders else []
        folders = {folder for site in sites for folder in self._folders_named(site)}
        is_listed = "__path__" in module.facts.global_names or (
            module.is_package and module.facts.computed_exports
        )
        is_unknown = module in self.files and not folders
        if is_listed or is_unknown or (sites and self._says_here(sites, bool(folders))):
            folders.add(module.folder)
        if folders and any(_goes_deep(self._project, loader) for loader in loaders):
            below = tuple(f"{folder}/" for folder in folders)
            folders.update(folder for folder in self._folders if folder.startswith(below))
        return folders

    def _loads(self, symbol_id: int) -> bool:
        if self._project.definitions[symbol_id].kind is DefKind.IMPORT:
            return False
        return not self._definitions.isdisjoint((symbol_id, *self._project.references(symbol_id)))

    def _folders_named(self, site: int) -> Iterator[str]:
        """Yield the packages that some code holds, and the folders in its strings and its constants."""
        project = self._project
        for target in project.targets_of(site):
            if not target.definitions:
                yield from target.stems
        variables = (
            used for used in project.references(site) if project.definitions[used].kind is DefKind.VARIABLE
        )
        for symbol_id in (site, *variables):
            dotted = [text.split(".") for text in project.module_of[symbol_id].facts.dotted_strings]
            on_the_way = {part for parts in dotted for part in parts[:-1]}
            words = set(project.definitions[symbol_id].words) - on_the_way
            for word in words.union(parts[-1] for parts in dotted):
                yield from self._folders_by_name.get(word, ())
        for word in _PATH_PART.findall(project.source(site)):
            yield from self._folders_by_name.get(word, ())

    def _says_here(self, sites: list[int], names_a_folder: bool) -> bool:
        """Whether code starts from its own package, or from its own file with no other folder in sight."""
        facts = self._project.module_of[sites[0]].facts
        is_relative = any(_OWN_PACKAGE.search(self._project.source(site)) for site in sites)
        return is_relative or ("__file__" in facts.global_names and not names_a_folder)


def _goes_deep(project: Project, loader: PyModule) -> bool:
    names = (name.rpartition(".")[2] for name in (*loader.facts.qualified_names, *loader.attributes))
    return any(name in known("recursive") for name in names) or "**/" in project.text(loader.path)
