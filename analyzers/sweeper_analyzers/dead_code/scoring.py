"""How likely a maintainer is to want an unused definition deleted.

Each sign multiplies the odds. The factors come from model-labelled proposals on real releases, most by a
logistic fit.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from math import prod

from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.dead_code.groups import Unused
from sweeper_analyzers.dead_code.intent import Interface
from sweeper_analyzers.dead_code.liveness import Life
from sweeper_analyzers.facts import Definition, DefKind, Flags, is_private
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

Feature = tuple[float, str]
"""A factor, and what to tell the reader, if the proposal does not already show it."""

_ODDS = 10.0
_LEAST_CHANCE = 0.02
_PARKING_FOLDER = re.compile(r"(^|/)(sandbox|contrib|archive|attic|experimental)/")
_RUN_BY_HAND = re.compile(r"(?i)demo|debug|manual|print|^generate_|^simulate_|_test|test_")
_HOLDS_TESTS = re.compile(r"test_|(conftest|.*tests?)\.py")
_LONG = 20
_FEWEST_IN_HABIT = 10
_LINES_THAT_HAVE_TESTS, _FEWEST_TESTS = 5000, 0.02
# Above these shares of unused public names, code looks written for outsiders.
_UNUSED_IN_REPOSITORY, _UNUSED_IN_MODULE = 0.0065, 0.06


class Scorer:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._unused = project.shared(Unused)
        life = self._unused.liveness.life
        unused = (symbol_id for symbol_id, level in life.items() if level is Life.IF_OUTSIDERS_USE_IT)
        self._unused_in = Counter(project.module_of[symbol_id] for symbol_id in unused)
        self._mirrors = cache(self._mirrors_of)
        self._is_habit = cache(self._is_set_out_of_habit)

    def of(self, kind: Kind, group: list[int]) -> tuple[float, list[str]]:
        """The chance for a group of definitions, the least used first, and the reasons for it."""
        features = list(self._features(group))
        if kind is Kind.UNUSED_PUBLIC and self._project.options.application:
            features.append((0.3, "it is exported, perhaps for plug-ins or scripts"))
        elif kind is Kind.UNUSED_PUBLIC:
            features += self._features_of_outside_use(group[0])
        odds = _ODDS * prod(factor for factor, _ in features)
        return max(_LEAST_CHANCE, round(odds / (1 + odds), 2)), [reason for _, reason in features if reason]

    def _features(self, group: list[int]) -> Iterator[Feature]:
        """Yield factors for how likely a removal is wanted, each with its explanation or ""."""
        project = self._project
        definition, module = project.definitions[group[0]], project.module_of[group[0]]
        if module.facts.prose.has_keep_hint(definition.start_line, definition.end_line):
            yield 0.25, "a comment or docstring suggests that it is kept on purpose"
        if definition.name in module.facts.prose.mentioned:
            yield 0.25, "a comment or docstring elsewhere in the file mentions it"
        if folder := _PARKING_FOLDER.search(module.path):
            yield 0.2, f"code under {folder[2]}/ is seldom tidied"
        if _RUN_BY_HAND.search(definition.name):
            yield 0.25, "its name suggests that it is run by hand, or is a disabled test"
        if project.is_member(group[0]) and len(self._unused.by_name[definition.name]) > 1:
            yield 0.3, "other classes have an unused member of this name, perhaps by convention"
        if project.is_top_level(group[0]) and self._is_habit(definition.name):
            yield 0.08, "most modules that set this name never use it, so it is a habit of the project"
        if twin := self._twin_in_use(group[0]):
            yield 0.1, f"{twin.path} mirrors its file, and uses its own"
        if definition.kind is DefKind.VARIABLE and _is_in_table(module, definition):
            yield 0.55, "it is one of a table of constants"
        if definition.kind is DefKind.VARIABLE and definition.target:
            is_constant = definition.target in ("True", "False", "None")
            yield 0.6, "" if is_constant else "it is an alias, perhaps for old callers"
        if self._unused.must_wait(group[0], group):
            yield 0.3, ""
        if module.role is not Role.TEST and self._is_for_outsiders:
            yield 0.45, ""
        if module.role is Role.TEST:
            # As often wanted as in the product, but it costs less to leave.
            yield 0.5, ""
            if not (_HOLDS_TESTS.match(module.file_name) or project.usage.is_imported(module)):
                yield 0.25, "nothing imports its file, which may be a sample or a script for the tests"
        elif self._lacks_tests:
            yield 0.15, "the repository has almost no tests, and any kept elsewhere may use it"
        if not is_private(definition.name):
            yield from self._features_of_unseen_use(group[0])
        if self._is_shipped_test_kit(module):
            yield 0.1, "it is a test helper that ships with the package, perhaps for outsiders"
        if definition.kind is DefKind.CLASS and is_private(definition.name):
            yield 0.4, ""
        if len(group) > 2:
            yield 0.4, ""
        if sum(project.definitions[member].code_lines for member in group) > _LONG:
            yield 0.65, ""

    def _features_of_unseen_use(self, symbol_id: int) -> Iterator[Feature]:
        """Yield the signs of use that are too faint to keep a public name alive."""
        project, usage = self._project, self._project.usage
        name, module = project.definitions[symbol_id].name, project.module_of[symbol_id]
        if project.options.application and (origin := usage.patterns.match(name)):
            yield 0.3, f"{origin.path} builds a string that may be its name"
        if project.is_top_level(symbol_id) and (origin := usage.outside_words.origin(name)):
            yield 0.4, f"{origin.path} has the same word, probably by chance"
        is_loose = module.role is Role.PRODUCTION and module.folder not in project.tree.packages
        if is_loose and not (module.facts.is_script or usage.is_imported(module)):
            yield 0.2, "nothing imports its file, which a tool may load by its path"

    def _features_of_outside_use(self, symbol_id: int) -> Iterator[Feature]:
        project = self._project
        definition, module = project.definitions[symbol_id], project.module_of[symbol_id]
        if definition.flags & Flags.DOCSTRING:
            yield 0.5, "it has a docstring"
        if module.role is Role.TEST:
            return
        yield 0.4, ""
        if project.is_member(symbol_id):
            yield 0.25, ""
        if definition.kind is DefKind.CLASS:
            yield 0.25, ""
        if module.is_private or any(map(is_private, module.symbol(symbol_id).split(".")[:-1])):
            yield 1.6, "it lies in a private module or class"
        if project.shared(Interface).is_near(symbol_id):
            yield 0.5, "its class or module is exported or documented"
        if self._unused_in[module] > _UNUSED_IN_MODULE * len(module.facts.definitions):
            yield 0.45, "much of its module is unused here, like an interface for outsiders"

    def _is_set_out_of_habit(self, name: str) -> bool:
        """Whether many modules set a variable, such as `logger`, and most of them never use it."""
        project = self._project
        unused = {
            project.module_of[symbol_id]
            for symbol_id in self._unused.by_name[name]
            if project.definitions[symbol_id].kind is DefKind.VARIABLE and project.is_top_level(symbol_id)
        }
        if len(unused) < _FEWEST_IN_HABIT:
            return False
        return 2 * len(unused) > sum(name in module.names for module in project.modules.values())

    def _twin_in_use(self, symbol_id: int) -> PyModule | None:
        """Return a module that mirrors this one and uses its own copy, as the sync form of async code may."""
        module, life = self._project.module_of[symbol_id], self._unused.liveness.life
        for twin in self._mirrors(module):
            if any(life[twin_id] == Life.LIVE for twin_id in twin.find(module.symbol(symbol_id))):
                return twin
        return None

    def _mirrors_of(self, module: PyModule) -> list[PyModule]:
        own = _own_names(module)
        return [
            other
            for other in self._by_file_name[module.file_name]
            if other is not module and 2 * len(own & other.names.keys()) > len(own) > 2
        ]

    @cached_property
    def _by_file_name(self) -> dict[str, list[PyModule]]:
        files = defaultdict(list)
        for module in self._project.modules.values():
            files[module.file_name].append(module)
        return files

    def _is_shipped_test_kit(self, module: PyModule) -> bool:
        is_helper = module.role is Role.TEST and not _HOLDS_TESTS.match(module.file_name)
        return is_helper and self._project.tree.top_package(module.path) in self._shipped

    @cached_property
    def _production(self) -> list[PyModule]:
        return [module for module in self._project.modules.values() if module.role is Role.PRODUCTION]

    @cached_property
    def _shipped(self) -> set[str]:
        return {self._project.tree.top_package(init.path) for init in self._production if init.is_package}

    @cached_property
    def _lacks_tests(self) -> bool:
        lines = sum(module.facts.lines for module in self._production)
        tests = sum(file.facts.lines for file in self._project.modules.values() if file.role is Role.TEST)
        return lines > _LINES_THAT_HAVE_TESTS and tests < _FEWEST_TESTS * lines

    @cached_property
    def _is_for_outsiders(self) -> bool:
        if self._project.options.application:
            return False
        size = sum(len(module.facts.definitions) for module in self._production)
        return sum(self._unused_in[module] for module in self._production) > _UNUSED_IN_REPOSITORY * size


def _is_in_table(module: PyModule, variable: Definition) -> bool:
    siblings = (other for other in module.facts.of_kind(DefKind.VARIABLE) if other.parent == variable.parent)
    return sum(abs(sibling.start_line - variable.start_line) <= 3 for sibling in siblings) > 3


def _own_names(module: PyModule) -> set[str]:
    return {d.name for d in module.facts.definitions[1:] if not d.parent and d.kind is not DefKind.IMPORT}
