"""Sorting files into production, test, fixture, generated, vendored and migration."""

import copy
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec, PathSpec

from sweeper.config.analysis import PathSettings
from sweeper.errors import SweeperError
from sweeper.repo.git import fields, git, is_repository
from sweeper_analyzers.roles import Role

_SECRETS = re.compile(
    r".*\.env|\.env(rc|\..*)|\.(netrc|pypirc|npmrc|pgpass|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)"
)

_VENDOR_FOLDER = re.compile(
    r"(?i)_*(vendor(ed|ized)?|(third|3rd)[-_]?party|extern(als)?|(site|dist)-packages)(_libs|_packages)?"
)
_VENDORED_FILES = frozenset({"six.py", "ez_setup.py", "distribute_setup.py", "get-pip.py", "versioneer.py"})

_GENERATED_FOLDER = re.compile(r"(.*/)?(_*generated_*|build/(lib|lib\.[^/]+|bdist\.[^/]+)|[^/]+\.egg-info)")
_GENERATED_SUFFIXES = ("_pb2.py", "_pb2_grpc.py", "_generated.py", "parsetab.py", "lextab.py")
_HEADER = re.compile(
    rb"""(?:\xef\xbb\xbf)?(?>(?:\s|\#[^\r\n]*)*)(?:[ru]?("{3}|'{3}).*?(?:\1|\Z))?(?>(?:\s|\#[^\r\n]*)*)""",
    re.DOTALL,
)
_HEADER_BYTES = 3000
_GENERATED_MARK = re.compile(
    rb"""(?imx)
    @generated
    | \b(?:do\ not|don't)\ (?:manually\ |hand[- ])?(?:edit|modify)
      (?:\W*$ | \ ?[.!,;-] | \ (?:this\ (?:file|module|class)|it\b|by\ hand|manually|directly))
    | \b(?:this|the\ following)\ (?:\w+\ )?(?:file|module|code|contents?|script)
      \ (?:is|are|was|has\ been)\ (?:an?\ )?
      (?:auto[- ]?|automatically\ |machine[- ])?generated\b
    | ^\W*(?:(?:file|code)\ (?:auto-?|automatically\ )?generated|(?-i:Generated)
      |(?-i:A)uto(?:matically)?[- ]?generated)
      \ (?:by|from|with|using|automatically|file|code)\b(?!:|\ 'django-admin)
    | ^\W*auto[- ]?generated(?:\W*$ | \ ?[.!,:;(-] | \ (?:for|on|at)\b)
    """
)

_VENDORED_MARK = re.compile(
    rb"""(?imx)
    ^\W*vendor(?:ed|ized)\ (?:from|copy|version)\b
    | \bthis\ (?:file|module|package|code)\ (?:is|was|has\ been)\ (?:an?\ )?
      (?:vendor(?:ed|ized)|(?:verbatim|unmodified|exact)\ copy|copied\ (?:verbatim|unchanged|unmodified))\b
    | \bis\ not\ our\ code\b | \bupstream\ vendored\ file\b
    """
)
_MARKS = (
    (Role.GENERATED, (b"generated", b"edit", b"modify"), _GENERATED_MARK),
    (
        Role.VENDORED,
        (b"vendor", b"verbatim", b"unmodified", b"unchanged", b"exact", b"our code"),
        _VENDORED_MARK,
    ),
)

_MIGRATION_FOLDER = re.compile(r"(?i)migrat|alembic|versions")
_MIGRATION_CODE = re.compile(rb"[\r\n](?:class Migration\(|down_revision\b)")

_TEST_FILE = re.compile(r"(unit)?test_.*\.py|.*_tests?\.py|tests\.py")
_CHECKS_SOMETHING = re.compile(rb"assert|pytest|unittest|TestCase")
_DEFINES_TESTS = re.compile(rb"def test|TestCase")
_TEST_METHOD = re.compile(rb"def test\w+\(self\)")
_PYTEST_CONFIGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
_PYTHON_FILES = re.compile(rb"python_files[ \t]*[=:]\s*(\[[^\]]*|.*(?:\n[ \t].*)*)")
_USES_BEHAVE = re.compile(rb"\b(from|import) behave\b")
_SEVERAL_TESTS = 3
_TEST_FOLDER = re.compile(r"(?i)(unit|integration|functional|e2e|regression)?[-_]?tests|__tests__")
_MAYBE_TEST_FOLDER = re.compile(r"(?i)t|test|testing|test[-_]?suite|e2e|specs?|.+[-_]tests?|tests?[-_].+")
_TEST_DATA_FOLDER = re.compile(r"(?i)_?tests?[-_]?(data|fixtures|files|resources)|__snapshots__")
_DATA_FOLDER = re.compile(
    r"(?i)(.*[-_])?(data|fixtures?|roots|samples?|scenarios?|snapshots?|resources|assets|golden|corpus|expected)"
)
# These hold a linter's or a compiler's inputs in one project, and ordinary tests in the next.
_MAYBE_DATA_FOLDER = re.compile(
    r"(?i)(.*[-_])?(functional|(test)?cases|inputs?|outputs?|examples?|messages|projects?|templates?"
    r"|(example|test|sample|input)?files|typing|type_check|mypy|pyright)"
    r"|(sample|example|demo)[-_].*|.*[-. ].*"
)


def assign_roles(root: Path, contents: Mapping[str, bytes], settings: PathSettings) -> dict[str, Role]:
    """Settings come first, then .gitattributes, then conventions."""
    return _roles_among(root, contents, _Conventions(contents), settings)


def _roles_among(
    root: Path, contents: Mapping[str, bytes], conventions: "_Conventions", settings: PathSettings
) -> dict[str, Role]:
    roles = {path: conventions.role_of(path, content) for path, content in contents.items()}
    roles.update(_declared_roles(root, contents))
    # From the weakest claim to the strongest.
    for name, role in (
        ("tests", Role.TEST),
        ("production", Role.PRODUCTION),
        ("generated", Role.GENERATED),
        ("vendored", Role.VENDORED),
        ("protected", Role.PROTECTED),
        ("exclude", Role.EXCLUDED),
    ):
        if patterns := getattr(settings, name):
            try:
                # The last match wins. GitIgnoreSpec would let an earlier `!*.py` lift a later `private/`.
                spec = PathSpec(GitIgnoreSpec.from_lines(patterns).patterns)
            except ValueError as error:
                raise SweeperError(f"paths.{name} needs .gitignore patterns: {error}") from None
            for path in spec.match_files(contents):
                if role is not Role.TEST or roles[path] is Role.PRODUCTION:
                    roles[path] = role
    return roles


class NewFileRoles:
    """The role that a file would get from its place among the others."""

    def __init__(self, root: Path, contents: Mapping[str, bytes], settings: PathSettings) -> None:
        self._root = root
        self._conventions = _Conventions(contents)
        self._settings = settings

    def of(self, path: str) -> Role:
        # A snapshot keeps no .gitattributes, so a stand-in has git asked about the path.
        own = {".gitattributes": b"linguist-", path: b""}
        return _roles_among(self._root, own, self._conventions.with_empty_file(path), self._settings)[path]


def _declared_roles(root: Path, contents: Mapping[str, bytes]) -> Iterator[tuple[str, Role]]:
    """Yield each Python file that .gitattributes marks as generated or vendored, with that role."""
    attributes = (content for path, content in contents.items() if path.endswith(".gitattributes"))
    if not (is_repository(root) and any(b"linguist-" in content for content in attributes)):
        return
    names = {"linguist-generated": Role.GENERATED, "linguist-vendored": Role.VENDORED}
    paths = os.fsencode("".join(f"{path}\0" for path in contents if path.endswith(".py")))
    answers = fields(git(root, "check-attr", "-z", "--stdin", *names, stdin=paths))
    for path, name, value in zip(answers[::3], answers[1::3], answers[2::3], strict=True):
        if value in ("set", "true"):
            yield path, names[name]


def _role_in_header(content: bytes) -> Role | None:
    header = _HEADER.match(content, 0, _HEADER_BYTES)
    text = header[0] if header else b""
    lowered = text.lower()
    # The hints spare most files the slower search.
    hinted = ((role, mark) for role, hints, mark in _MARKS if any(map(lowered.__contains__, hints)))
    return next((role for role, mark in hinted if mark.search(text)), None)


def _is_test_module(name: str, content: bytes) -> bool:
    return bool(_TEST_FILE.fullmatch(name) and _DEFINES_TESTS.search(content))


def _is_unittest(name: str, content: bytes) -> bool:
    """Whether a file holds unittest cases.

    A name such as parsertest.py is not enough, as doctest.py and latest.py show.
    """
    return "test" in name and b"TestCase):" in content and _TEST_METHOD.search(content) is not None


def _collected_files(contents: Mapping[str, bytes]) -> set[str]:
    """The file names that pytest is told to collect. One that fits every file says nothing."""
    settings = (found for name in _PYTEST_CONFIGS for found in _PYTHON_FILES.findall(contents.get(name, b"")))
    return {pattern.decode() for found in settings for pattern in re.findall(rb"[\w*?]+\.py", found)} - {
        "*.py"
    }


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]


class _Conventions:
    """A name alone can mislead (django/test is shipped code), so what a folder holds counts too."""

    def __init__(self, contents: Mapping[str, bytes]) -> None:
        self._paths: Collection[str] = contents.keys()
        self._modules = Counter[str]()
        self._test_modules = Counter[str]()
        self._own_test_modules = Counter[str]()
        self._behave_folders: set[str] = set()
        self._collected = _collected_files(contents)
        for path, content in contents.items():
            self._count(path, content)
        self._folder_role = cache(self._judge_folder)

    def with_empty_file(self, path: str) -> "_Conventions":
        other = copy.copy(self)
        other._paths = {*self._paths, path}
        # An empty file is no test, so it adds to no other count.
        other._modules = self._modules.copy()
        other._count(path, b"")
        other._folder_role = cache(other._judge_folder)
        return other

    def _count(self, path: str, content: bytes) -> None:
        """Add a Python file to what is known of the folders around it."""
        if not path.endswith(".py"):
            return
        folder, _, name = path.rpartition("/")
        is_test = _is_test_module(name, content)
        self._own_test_modules[folder] += is_test
        if f"/{folder}".endswith("/features/steps") and _USES_BEHAVE.search(content):
            self._behave_folders.add(folder.removesuffix("/steps"))
        for ancestor in _upwards(folder):
            self._modules[ancestor] += 1
            self._test_modules[ancestor] += is_test
            # The tests in numpy/testing/tests say nothing about numpy/testing.
            if ancestor.endswith("/tests"):
                break

    def role_of(self, path: str, content: bytes) -> Role:
        """Return a file's role, from its folder, its name and its content."""
        folder, _, name = path.rpartition("/")
        role = self._folder_role(folder)
        if not name.endswith(".py"):
            return Role.EXCLUDED if _SECRETS.fullmatch(name) else role
        if role in (Role.VENDORED, Role.GENERATED):
            return role
        if name in _VENDORED_FILES:
            return Role.VENDORED
        if _MIGRATION_FOLDER.search(folder) and (name[0].isdigit() or _MIGRATION_CODE.search(content)):
            return Role.MIGRATION
        if name.endswith(_GENERATED_SUFFIXES):
            return Role.GENERATED
        if declared := _role_in_header(content):
            return declared
        if role is Role.FIXTURE:
            is_real = _is_test_module(name, content) or b"@pytest.fixture" in content
            return Role.TEST if is_real else role
        if any(fnmatchcase(name, pattern) for pattern in self._collected) and b"def test" in content:
            return Role.TEST
        if (
            name == "conftest.py"
            or _is_unittest(name, content)
            or (_TEST_FILE.fullmatch(name) and _CHECKS_SOMETHING.search(content))
        ):
            return Role.TEST
        return role

    def _judge_folder(self, folder: str) -> Role:
        """Return a folder's role, from its name, its parent's role and its share of test modules."""
        if not folder:
            return Role.PRODUCTION
        parent, _, name = folder.rpartition("/")
        inherited = self._folder_role(parent)
        in_package = f"{parent}/__init__.py" in self._paths
        if _VENDOR_FOLDER.fullmatch(name) or (
            name == "external" and not in_package and inherited is not Role.TEST
        ):
            return Role.VENDORED
        if _GENERATED_FOLDER.fullmatch(folder):
            return Role.GENERATED
        if inherited not in (Role.PRODUCTION, Role.TEST):
            return inherited
        tests, modules = self._test_modules[folder], self._modules[folder]
        if _TEST_DATA_FOLDER.fullmatch(name):
            return Role.FIXTURE
        if inherited is Role.TEST:
            is_data = _DATA_FOLDER.fullmatch(name) or (
                _MAYBE_DATA_FOLDER.fullmatch(name) and tests * 10 < modules
            )
            return Role.FIXTURE if is_data else Role.TEST
        is_suite = name == "test" and (not in_package or self._own_test_modules[folder] >= _SEVERAL_TESTS)
        if is_suite or _TEST_FOLDER.fullmatch(name) or folder in self._behave_folders:
            return Role.TEST
        is_shipped_kit = name == "testing" and in_package
        if tests * 5 >= modules > 0 and _MAYBE_TEST_FOLDER.fullmatch(name) and not is_shipped_kit:
            return Role.TEST
        return Role.PRODUCTION
