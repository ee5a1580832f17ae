"""The Python files of a repository on one side of a change, and what their names refer to."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, wraps
from posixpath import dirname, join
from typing import Concatenate, ParamSpec, TypeVar, cast, get_type_hints

import msgspec

from sweeper.verifier.module import Module
from sweeper.verifier.stdlib import is_standard, standard_object
from sweeper.verifier.syntax import Definition, Import, bound_name, is_private, is_special, name_bound_by
from sweeper.verifier.trace import ALL_PATHS, Call, Dependencies, Query, Search, Summary, Trace
from sweeper.verifier.words import WordIndex

P = ParamSpec("P")
R = TypeVar("R")

_SOURCE_ROOTS = ("", "src", "lib")
_RENAMED = r"<name> as |^\w+ = [\w.]*<name>$"


@dataclass(frozen=True)
class Symbol:
    """What a name refers to. Symbols are equal by key, so that they can be compared across a change."""

    key: str
    """`path:qualified.name` in the repository, `path:` for a module, and a dotted name outside."""
    module: Module | None = field(default=None, compare=False)
    node: ast.AST | None = field(default=None, compare=False)
    """Its one binding. None if it is outside the repository, or has none or several."""

    @classmethod
    def of(cls, module: Module, node: Definition) -> "Symbol":
        return cls(f"{module.path}:{module.qualified_name(node)}", module, node)

    @classmethod
    def of_module(cls, module: Module) -> "Symbol":
        return cls.of_file(module.path, module)

    @classmethod
    def of_file(cls, path: str, module: Module | None = None) -> "Symbol":
        return cls(f"{path}:", module)

    @property
    def is_module(self) -> bool:
        return self.key.endswith(":")

    @property
    def is_external(self) -> bool:
        return ":" not in self.key

    @property
    def name(self) -> str:
        """The name without its file, for messages."""
        return self.key.rpartition(":")[2].removeprefix("builtins.") or self.key.removesuffix(":")


@dataclass(frozen=True)
class Place:
    module: Module
    node: ast.AST

    @classmethod
    def at_line(cls, module: Module, line: int) -> "Place":
        return cls(module, ast.Pass(lineno=line))

    @property
    def source(self) -> str:
        return self.module.lines[self.line - 1].strip()

    @property
    def line(self) -> int:
        return int(getattr(self.node, "lineno", 1))

    def __str__(self) -> str:
        return f"{self.module.path}:{self.module.shown_line(self.line)}"


def remembered(function: Callable[Concatenate["Program", P], R]) -> Callable[Concatenate["Program", P], R]:
    """Cache a function of a program. A changed program shares each answer that its change leaves alone."""

    @wraps(function)
    def lookup(program: "Program", /, *args: P.args, **kwargs: P.kwargs) -> R:
        key = (function, args, *kwargs.items())
        known = program.recall(key)
        if known is None:
            program.trace.start()
            try:
                for argument in args:
                    module = argument.module if isinstance(argument, Symbol) else argument
                    if isinstance(module, Module):
                        program.trace.current.paths.add(module.path)
                answer = function(program, *args, **kwargs)
            finally:
                dependencies = program.trace.stop()
            program.keep(key, answer, dependencies)
            return answer
        program.trace.add(known[1])
        return cast(R, known[0])

    return lookup


SUMMARIES: dict[str, Callable[..., object]] = {}
"""The `summarised` functions, by the name that a `Call` gives."""


def summarised(function: Callable[Concatenate["Program", P], R]) -> Callable[Concatenate["Program", P], R]:
    """Remember a function from strings to plain data, from one night to the next.

    Its callers rest on its value, and not on what it read. So where many files are read for a little from
    each, as for their imports, an edit to the rest of such a file outdates no answer.
    """
    decoder = cache(lambda: msgspec.msgpack.Decoder(get_type_hints(function)["return"]))

    @wraps(function)
    def summarise(program: "Program", /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = Call(function.__name__, cast(tuple[str, ...], args))
        earlier = program.earlier(call)
        if earlier and program.agrees_with_checkout(earlier):
            program.trace.add(earlier)
            return cast(R, decoder().decode(program.summaries[call].value))
        value = function(program, *args, **kwargs)
        if program.agrees_with_checkout(program.trace.current):
            grounds = program.trace.current.grounds
            program.summaries[call] = Summary(msgspec.msgpack.encode(value), grounds.copy())
            grounds.clear()
            grounds.add(call)
        return value

    SUMMARIES[function.__name__] = lookup = remembered(summarise)
    return lookup


class Program:
    def __init__(
        self,
        modules: Mapping[str, Module],
        trace: Trace,
        earlier: Callable[[Call], Dependencies | None],
        base: "Program | None" = None,
        changed_paths: frozenset[str] = frozenset(),
    ) -> None:
        self.earlier = earlier
        """Puts a summary of an earlier night among `summaries` if it holds, and gives its dependencies."""
        self.summaries: dict[Call, Summary] = base.summaries if base else {}
        """Those of the checkout, which is the program without any change."""
        self.modules = modules
        self.trace = trace
        self.changed_paths = changed_paths
        self._base = base
        self._has_same_paths = base is not None and all(
            (path in modules) == (path in base.modules) for path in changed_paths
        )
        self._answers: dict[Hashable, tuple[object, Dependencies]] = {}
        self._finds: dict[tuple[Query, str], bool] = {}
        self._words_of = cache(lambda path: modules[path].words())
        self._resolving: set[tuple[str, str]] = set()

    @classmethod
    def of(cls, files: Mapping[str, bytes], earlier: Callable[[Call], Dependencies | None]) -> "Program":
        trace = Trace()
        return cls({path: Module(path, content, trace) for path, content in files.items()}, trace, earlier)

    def changed(self, files: Mapping[str, bytes | None], *, is_applied: bool = True) -> "Program":
        """Return the program with these files replaced, or deleted where None. The rest is shared.

        Unless the change `is_applied` to the reader's files, kept lines are shown by their old numbers.
        """
        modules = dict(self.modules)
        for path, content in files.items():
            if content is None:
                modules.pop(path, None)
            else:
                modules[path] = Module(
                    path, content, self.trace, None if is_applied else self.modules.get(path)
                )
        program = Program(modules, self.trace, self.earlier, self, frozenset(files))
        if not program._has_same_paths:
            self.trace.current.grounds.add(ALL_PATHS)
        return program

    def recall(self, key: Hashable) -> tuple[object, Dependencies] | None:
        if key not in self._answers and self._base and self._has_same_paths:
            shared = self._base.recall(key)
            if shared and self.leaves_alone(shared[1], self.changed_paths):
                self._answers[key] = shared
        return self._answers.get(key)

    def keep(self, key: Hashable, answer: object, dependencies: Dependencies) -> None:
        """Cache an answer, in the base program too if the change cannot have affected it."""
        self._answers[key] = answer, dependencies
        if self._base and self._agrees_with(self._base, dependencies):
            self._base.keep(key, answer, dependencies)

    def agrees_with_checkout(self, dependencies: Dependencies) -> bool:
        """Say whether an answer is sure to be the same here and in the program without any change."""
        base = self._base
        return not base or (self._agrees_with(base, dependencies) and base.agrees_with_checkout(dependencies))

    def _agrees_with(self, base: "Program", dependencies: Dependencies) -> bool:
        paths = self.changed_paths
        return (
            self._has_same_paths
            and self.leaves_alone(dependencies, paths)
            and base.leaves_alone(dependencies, paths)
        )

    def forget(self) -> None:
        """Drop the cached answers, which refer back to this program and so would outlive it."""
        self._answers.clear()

    def leaves_alone(self, dependencies: Dependencies, paths: Collection[str]) -> bool:
        """Say whether an answer holds although these files have become what they are in this program."""
        if not dependencies.paths.isdisjoint(paths):
            return False
        return not any(self.finds(query, path) for query in dependencies.queries for path in paths)

    def finds(self, query: Query, path: str) -> bool:
        """Say whether a query finds this file."""
        if (found := self._finds.get((query, path))) is None:
            module = self.modules.get(path) if path.startswith(query.within) else None
            found = module is not None and query.matches(self._words_of(path), module.untraced_excerpt)
            self._finds[query, path] = found
        return found

    def has_folder(self, package: Symbol) -> bool:
        """Say whether a package that has no `__init__.py` is a folder with Python files."""
        return self._is_folder(dirname(package.key))

    def search(
        self, name: str, *also: str, any_of: Iterable[str] = (), hint: str = "", within: str = ""
    ) -> list[Module]:
        """Return the modules that a `Query` finds, by path."""
        query = Query(name, also, tuple(any_of), hint, within)
        self.trace.current.queries.add(query)
        paths = self._spelling(name).intersection(*map(self._spelling, also))
        if query.any_of:
            paths &= frozenset().union(*map(self._spelling, query.any_of))
        candidates = (self.modules[path] for path in sorted(paths) if path.startswith(within))
        found = [module for module in candidates if query.fits(module.untraced_excerpt)]
        search = Search(query, frozenset(module.path for module in found))
        self.trace.current.paths.update(search.found)
        self.trace.current.grounds.add(search)
        return found

    def dotted_names(self, module: Module) -> list[str]:
        """Return the names under which a module can be imported, shortest first."""
        return self._dotted_names(module.path)

    def module(self, path: str) -> Module | None:
        """Return the file at a path, if there is one."""
        # The answer holds this version of the file.
        self.trace.current.paths.add(path)
        return self.modules[path] if self._is_file(path) else None

    def package_of(self, module: Module) -> Module | None:
        folder = dirname(dirname(module.path)) if module.is_package else dirname(module.path)
        package = self.module(join(folder, "__init__.py"))
        return None if package is module else package

    @remembered
    def find_module(self, importer: Module, dotted: str, level: int = 0) -> Symbol:
        """Return the module that an import in `importer` names."""
        if level:
            folder = importer.path
            for _ in range(level):
                folder = dirname(folder)
            stem = join(folder, *dotted.split(".")).rstrip("/")
        else:
            root = self._root_of(dotted.partition(".")[0], dirname(importer.path))
            if root is None:
                return Symbol(dotted)
            stem = join(root, *dotted.split("."))
        return self._module_at(stem) or Symbol(f"{join(stem, '__init__.py')}:")

    def source_of(self, module: Module, statement: Import, alias: ast.alias) -> Symbol:
        """Return the module that an import statement loads for one of its names."""
        if isinstance(statement, ast.Import):
            return self.find_module(module, alias.name)
        return self.find_module(module, statement.module or "", statement.level)

    def imported(self, module: Module, statement: Import, alias: ast.alias) -> Symbol:
        """Return what an import binds to one of its names."""
        if isinstance(statement, ast.Import):
            return self.find_module(module, alias.name if alias.asname else bound_name(alias))
        return self.attribute(self.source_of(module, statement, alias), alias.name)

    def attribute(self, owner: Symbol, name: str) -> Symbol:
        """Return an attribute of a module, of a class's own body, or of something outside the repository."""
        if owner.is_module:
            submodule = self.submodule(owner, name)
            if owner.module is None or (submodule and (owner.module.path, name) in self._resolving):
                return submodule or Symbol(owner.key + name)
            if submodule and name not in owner.module.bindings():
                return submodule
            found = self.resolve(owner.module, name)
            return Symbol(owner.key + name) if found.key == f"builtins.{name}" else found
        if owner.module and isinstance(owner.node, ast.ClassDef):
            nodes = owner.module.bindings(owner.node).get(name, [])
            return Symbol(f"{owner.key}.{name}", owner.module, nodes[0] if len(nodes) == 1 else None)
        return Symbol(f"{owner.key}.{name}")

    def submodule(self, package: Symbol, name: str) -> Symbol | None:
        if not package.key.endswith("__init__.py:"):
            return None
        return self._module_at(join(dirname(package.key), name))

    @remembered
    def resolve(self, module: Module, name: str) -> Symbol:
        """Return what a global name refers to, through imports and plain aliases."""
        own = Symbol(f"{module.path}:{name}", module)
        if (module.path, name) in self._resolving:
            return own
        self._resolving.add((module.path, name))
        try:
            if nodes := module.bindings().get(name):
                return self._bound(own, module, nodes)
            return self._from_stars(module, name) or self._builtin(name) or own
        finally:
            self._resolving.discard((module.path, name))

    def resolve_expression(self, module: Module, node: ast.AST) -> Symbol | None:
        """Return what a name or a dotted name refers to. None if it is a local variable or anything else."""
        if isinstance(node, ast.Attribute):
            owner = self.resolve_expression(module, node.value)
            return owner and self.attribute(owner, node.attr)
        if not isinstance(node, ast.Name):
            return None
        scope = module.scopes_of(node)[0]
        if scope is module.tree:
            return self.resolve(module, node.id)
        nodes = module.bindings(scope)[node.id]
        if len(nodes) == 1 and isinstance(nodes[0], Definition):
            return Symbol.of(module, nodes[0])
        return self._one_import(module, nodes)

    def key_of(self, module: Module, node: ast.AST) -> str:
        symbol = self.resolve_expression(module, node)
        return symbol.key if symbol else ""

    def references(self, symbol: Symbol, *, any_of: Iterable[str] = (), hint: str = "") -> Iterator[Place]:
        """Yield the expressions that refer to a function, class or variable, also under other names.

        `any_of` and `hint` narrow the files that are parsed, as in a `Query`.
        """
        spellings = [symbol.name.rpartition(".")[2]]
        for spelling in spellings:
            renaming = self.search(spelling, hint=_RENAMED) if hint or any_of else []
            for module in dict.fromkeys([*self.search(spelling, any_of=any_of, hint=hint), *renaming]):
                for node in module.occurrences(spelling):
                    other_name = None
                    if (
                        isinstance(node, ast.alias)
                        and node.asname
                        and self._one_import(module, [node]) == symbol
                    ):
                        other_name = node.asname
                    elif self._refers_to(module, node, symbol):
                        yield Place(module, node)
                        parent = module.parent(node)
                        if isinstance(parent, ast.Assign) and module.parent(parent) is module.tree:
                            other_name = name_bound_by(parent.targets[0])
                    if other_name and other_name not in spellings:
                        spellings.append(other_name)

    @remembered
    def star_sources(self, module: Module) -> list[Symbol]:
        """Return the modules of which this one imports every name."""
        stars = [(module.parent(node), node) for node in module.bindings().get("*", ())]
        return [
            self.source_of(module, statement, alias)
            for statement, alias in stars
            if isinstance(statement, ast.ImportFrom) and isinstance(alias, ast.alias)
        ]

    @remembered
    def star_importers(self, module: Module) -> list[Module]:
        """Return the modules that get this one's names through `import *`, directly or not."""
        found = [module]
        for source in found:
            candidates = self.search(source.stem, hint=r"<name>\s+import\s*\*")
            candidates += self._relative_star_importers() if source.is_package else []
            for other in candidates:
                # A name that leads nowhere may be found through a change to `sys.path`.
                keys = {Symbol.of_module(source).key, *([] if is_standard(source.stem) else [source.stem])}
                if other not in found and not keys.isdisjoint(self._star_keys(other.path)):
                    found.append(other)
        return found[1:]

    @summarised
    def _star_keys(self, path: str) -> list[str]:
        return [source.key for source in self.star_sources(self.modules[path])]

    @remembered
    def _relative_star_importers(self) -> list[Module]:
        return self.search("from", hint=r"<name>\s+\.+\s*import\s*\*")

    def _refers_to(self, module: Module, node: ast.AST, symbol: Symbol) -> bool:
        is_read = isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)
        return is_read and self.resolve_expression(module, node) == symbol

    def _spelling(self, name: str) -> frozenset[str]:
        if self._base is None:
            return self._index.files_spelling(name)
        own = (path for path in self.changed_paths if self.finds(Query(name), path))
        return self._base._spelling(name).difference(self.changed_paths).union(own)

    def _bound(self, own: Symbol, module: Module, nodes: list[ast.AST]) -> Symbol:
        """Return what a module's bindings of one name stand for. It is `own` unless they lead elsewhere."""
        if imported := self._one_import(module, nodes):
            return imported
        if len(nodes) > 1:
            return own
        value = module.assigned_value(nodes[0])
        aliased = value and self.resolve_expression(module, value)
        if aliased and (aliased.is_module or isinstance(aliased.node, Definition)):
            return aliased
        return Symbol(own.key, module, nodes[0])

    def _one_import(self, module: Module, nodes: list[ast.AST]) -> Symbol | None:
        """Return what these bindings import, if all of them import the same thing."""
        found = set()
        for node in nodes:
            statement = module.parent(node) if isinstance(node, ast.alias) else None
            if not (isinstance(node, ast.alias) and isinstance(statement, Import)):
                return None
            found.add(self.imported(module, statement, node))
        return found.pop() if len(found) == 1 else None

    def _from_stars(self, module: Module, name: str) -> Symbol | None:
        """Return what a module's `import *` statements give for a name, if they give it."""
        for source in reversed(self.star_sources(module)):
            if is_standard(source.key):
                if standard_object(f"{source.key}.{name}") is not None and not is_private(name):
                    return Symbol(f"{source.key}.{name}")
                continue
            if source.module is None:
                # Unread code may give any name, a builtin's too.
                return Symbol(f"{module.path}:{name}", module) if not self._builtin(name) else None
            if not self._may_bind(source.module.path, name):
                continue
            found = self.resolve(source.module, name)
            is_listed = "__all__" in source.module.bindings()
            is_given = (
                f"{name}'" in source.module.text.replace('"', "'") if is_listed else not is_private(name)
            )
            is_defined = name in source.module.bindings() or found.key != f"{source.module.path}:{name}"
            if is_given and is_defined and found != self._builtin(name):
                return found
        return None

    @summarised
    def _may_bind(self, path: str, name: str) -> bool:
        return not self.modules[path].bindings().keys().isdisjoint((name, "*"))

    @staticmethod
    def _builtin(name: str) -> Symbol | None:
        is_builtin = hasattr(builtins, name) and (not is_special(name) or name in ("__import__", "__debug__"))
        return Symbol(f"builtins.{name}") if is_builtin else None

    def _module_at(self, stem: str) -> Symbol | None:
        if module := self.module(join(stem, "__init__.py")) or self.module(f"{stem}.py"):
            return Symbol.of_module(module)
        return Symbol(f"{stem}/__init__.py:") if self._is_folder(stem) else None

    @summarised
    def _is_file(self, path: str) -> bool:
        self.trace.current.grounds.add(ALL_PATHS)
        return path in self.modules

    @summarised
    def _is_folder(self, path: str) -> bool:
        self.trace.current.grounds.add(ALL_PATHS)
        return path in self._layout[1]

    @summarised
    def _dotted_names(self, path: str) -> list[str]:
        self.trace.current.grounds.add(ALL_PATHS)
        return [name for _, name in self._roots_and_names(path)]

    @summarised
    def _root_of(self, top: str, folder: str) -> str | None:
        """Return the folder on `sys.path` where files in `folder` find a top-level name, if it is ours."""
        self.trace.current.grounds.add(ALL_PATHS)
        roots = self._layout[0].get(top, [])
        if is_standard(top):
            return folder if folder in roots and join(folder, f"{top}.py") in self.modules else None
        packages = [root for root in roots if join(root, top, "__init__.py") in self.modules]
        regular = [root for root in roots if root in packages or join(root, f"{top}.py") in self.modules]
        for choices in (regular, roots):
            above = [root for root in choices if not root or f"{folder}/".startswith(f"{root}/")]
            usual = [root for root in choices if root in _SOURCE_ROOTS]
            if above or usual or len(packages) == 1:
                return max(above, key=len) if above else (usual or packages)[0]
        return None

    def _roots_and_names(self, path: str) -> Iterator[tuple[str, str]]:
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start in reversed(range(len(parts))):
            root = "/".join(parts[:start])
            if not root or f"{root}/__init__.py" not in self.modules:
                yield root, ".".join(parts[start:])

    @cached_property
    def _layout(self) -> tuple[dict[str, list[str]], set[str]]:
        """For each top-level name the folders that hold it, and all folders with Python files."""
        if self._base and self._has_same_paths:
            return self._base._layout
        roots: defaultdict[str, dict[str, None]] = defaultdict(dict)
        folders = set()
        for path in self.modules:
            for root, name in self._roots_and_names(path):
                roots[name.partition(".")[0]][root] = None
            while (path := dirname(path)) and path not in folders:
                folders.add(path)
        return {top: sorted(found) for top, found in roots.items()}, folders

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex((path, module.words()) for path, module in self.modules.items())
