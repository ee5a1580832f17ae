"""What is known of the standard library. It is the only code outside the repository that counts as read."""

import re
import sys
import sysconfig
import warnings
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

ACTS_ON_IMPORT = frozenset(
    "__future__ __main__ __hello__ __phello__ _strptime antigravity distutils encodings idlelib readline"
    " rlcompleter site this turtledemo".split()
)
"""Modules that are imported for what loading them does."""

MAY_BE_MISSING = frozenset(
    "_winapi bz2 crypt ctypes curses dbm fcntl grp lzma msilib msvcrt nis nt ossaudiodev posix pty pwd"
    " resource spwd sqlite3 ssl syslog termios tkinter tty turtle winreg winsound".split()
)
"""Modules that some platforms and builds lack, so that importing one may be a test of the platform."""

LOADS_BADLY_LATE = frozenset({"concurrent", "multiprocessing"})
"""Packages that register exit handlers as they load, and so cannot first be imported at exit."""

PLAIN_DECORATORS = frozenset(
    "abc.abstractmethod abc.abstractproperty builtins.classmethod builtins.property builtins.staticmethod"
    " contextlib.asynccontextmanager contextlib.contextmanager functools.cache functools.cached_property"
    " functools.lru_cache functools.wraps typing.final typing.no_type_check typing.overload typing.override"
    " typing_extensions.final typing_extensions.overload typing_extensions.override".split()
)
"""Decorators that neither register a function nor read its source."""

PURE_CALLS = frozenset(
    "builtins.bool builtins.bytes builtins.chr builtins.classmethod builtins.dict builtins.float"
    " builtins.frozenset builtins.int builtins.len builtins.list builtins.max builtins.min builtins.object"
    " builtins.ord builtins.property builtins.range builtins.set builtins.sorted builtins.staticmethod"
    " builtins.str builtins.tuple collections.OrderedDict collections.defaultdict collections.deque"
    " collections.namedtuple dataclasses.field datetime.timedelta decimal.Decimal enum.auto functools.partial"
    " logging.getLogger operator.attrgetter operator.itemgetter os.path.dirname os.path.join pathlib.Path"
    " re.compile re.escape struct.Struct threading.Lock threading.RLock typing.NewType typing.ParamSpec"
    " typing.TypeVar".split()
)
"""Calls that only make a value, if their arguments do."""

_NOT_EVERYWHERE = re.compile(
    r"(os|signal|socket|select|errno|mmap)\.(?!(path|sep|linesep|name|PathLike|getenv|environ)\b)"
    r"|tomllib|zoneinfo|graphlib"
)
_FOLDER = Path(sysconfig.get_path("stdlib"))
_IMPORT_LINE = re.compile(r"^(?:import ([\w., ]+)|from ([\w.]+) import \(?([\w, ]*))", re.MULTILINE)


def is_standard(dotted: str) -> bool:
    return dotted.partition(".")[0] in sys.stdlib_module_names


def loads_quietly(dotted: str) -> bool:
    """Say whether this is a standard module that every platform has, and whose loading changes nothing."""
    top = dotted.partition(".")[0]
    return is_standard(top) and top not in ACTS_ON_IMPORT and top not in MAY_BE_MISSING


@cache
def standard_object(dotted: str) -> object | None:
    """Return the standard library's own object of this name, if it can be loaded without effect."""
    if not is_standard(dotted) or dotted.partition(".")[0] in ACTS_ON_IMPORT or "__main__" in dotted:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            found: object = resolve_name(dotted)
    except (ImportError, AttributeError, ValueError):
        return None
    return found


def may_be_missing(dotted: str) -> bool:
    """Say whether this is a standard name that some platform or version of Python lacks."""
    return is_standard(dotted) and (bool(_NOT_EVERYWHERE.match(dotted)) or standard_object(dotted) is None)


def _file_of(module: str) -> Path | None:
    stem = _FOLDER.joinpath(*module.split("."))
    return next((file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()), None)


@cache
def standard_source(module: str) -> str:
    """Return a standard module's source, or an empty string if it has none."""
    file = _file_of(module)
    return file.read_text(errors="replace") if file else ""


@cache
def is_standard_module(dotted: str) -> bool:
    return dotted in sys.stdlib_module_names or dotted == "os.path" or _file_of(dotted) is not None


@cache
def modules_loaded_by(module: str) -> frozenset[str]:
    """Return the standard modules that importing this one loads, itself included."""
    loaded: set[str] = set()
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name and name not in loaded and is_standard_module(name):
            loaded.add(name)
            waiting += (name.rpartition(".")[0], *_imports_of(name))
    return frozenset(loaded)


@cache
def _imports_of(module: str) -> list[str]:
    """Return the dotted names that a standard module imports at its top level."""
    file = _file_of(module)
    package = module if file and file.name == "__init__.py" else module.rpartition(".")[0]
    found: list[str] = []
    for plain, source, names in _IMPORT_LINE.findall(standard_source(module)):
        found += (part.split()[0] for part in plain.split(",") if part.strip())
        if source:
            source = f"{package}{source}".rstrip(".") if source.startswith(".") else source
            found += (source, *(f"{source}.{part.split()[0]}" for part in names.split(",") if part.strip()))
    return found
