"""Code that loads modules by a computed name or path, and the folders in which it may look."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path

from sweeper_analyzers.facts import DefKind
from sweeper_analyzers.knowledge import Names
from sweeper_analyzers.link.modules import PyModule, folder_of
from sweeper_analyzers.link.project import Project

_PATH_PART = re.compile(r"""(?<=["'/])\w+(?=/)|(?<=/)\w+(?=["'])""")
_OWN_PACKAGE = re.compile(r"__package__|(?<![.\w])(?<!Logger\()__name__(?! ==)")
_MAY_BE_OWN = re.compile(r"__(package|name)__")
"""Much quicker to search for than the above."""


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
        self._goes_deep = cache(partial(_goes_deep, project))
        self._dotted_parts = cache(_dotted_parts)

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
        sites = self._sites_in(module) if loaders else []
        folders = self._folders_named(sites)
        is_listed = "__path__" in module.facts.global_names or (
            module.is_package and module.facts.computed_exports
        )
        is_unknown = module in self.files and not folders
        if is_listed or is_unknown or (sites and self._says_here(sites, bool(folders))):
            folders.add(module.folder)
        if folders and any(map(self._goes_deep, loaders)):
            below = tuple(f"{folder}/" for folder in folders)
            folders.update(folder for folder in self._folders if folder.startswith(below))
        return folders

    def _sites_in(self, module: PyModule) -> list[int]:
        """Return a file's definitions that load modules, or name one that does."""
        project, loading = self._project, self._definitions
        named = (passed for target in project.usage.targets[module] for passed in target.through)
        if module not in self.files and loading.isdisjoint(named):
            return []
        return [
            symbol_id
            for symbol_id, definition in enumerate(module.facts.definitions, module.first)
            if definition.kind is not DefKind.IMPORT
            and (symbol_id in loading or not loading.isdisjoint(project.references(symbol_id)))
        ]

    def _folders_named(self, sites: list[int]) -> set[str]:
        """Return the packages that some code holds, and the folders in its strings and its constants."""
        project = self._project
        targets = (target for site in sites for target in project.targets_of(site))
        held = {stem for target in targets if not target.definitions for stem in target.stems}
        used = {symbol_id for site in sites for symbol_id in project.references(site)}
        variables = (other for other in used if project.definitions[other].kind is DefKind.VARIABLE)
        spellers = {*sites, *variables}
        words: set[str] = set()
        for symbol_id in spellers:
            on_the_way, _ = self._dotted_parts(project.module_of[symbol_id])
            words.update(set(project.definitions[symbol_id].words) - on_the_way)
        for module in {project.module_of[symbol_id] for symbol_id in spellers}:
            words.update(self._dotted_parts(module)[1])
        lines = {line for site in sites for line in project.source(site).split("\n") if "/" in line}
        words.update(*map(_PATH_PART.findall, lines))
        return held.union(*(self._folders_by_name.get(word, ()) for word in words))

    def _says_here(self, sites: list[int], names_a_folder: bool) -> bool:
        """Whether code starts from its own package, or from its own file with no other folder in sight."""
        facts = self._project.module_of[sites[0]].facts
        sources = (source for source in map(self._project.source, sites) if _MAY_BE_OWN.search(source))
        is_relative = any(map(_OWN_PACKAGE.search, sources))
        return is_relative or ("__file__" in facts.global_names and not names_a_folder)


def _dotted_parts(module: PyModule) -> tuple[set[str], set[str]]:
    """Return the words that a file's dotted strings pass through, and those at which they end."""
    dotted = [text.split(".") for text in module.facts.dotted_strings]
    return {part for parts in dotted for part in parts[:-1]}, {parts[-1] for parts in dotted}


def _goes_deep(project: Project, loader: PyModule) -> bool:
    names = (name.rpartition(".")[2] for name in (*loader.facts.qualified_names, *loader.attributes))
    return any(name in known("recursive") for name in names) or "**/" in project.text(loader.path)
