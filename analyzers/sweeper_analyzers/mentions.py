"""Names of Python code in files that are not Python: configuration, templates and documentation."""

import re
from enum import Enum, auto
from posixpath import basename, splitext

from msgspec import Struct

from sweeper_analyzers.style import Setting, read_settings


class Medium(Enum):
    CONFIG = auto()
    CODE = auto()
    TEMPLATE = auto()
    DOCS = auto()
    UNKNOWN = auto()
    """Any other suffix. Such a file counts as code if it imports as Python does."""


_SUFFIXES = {
    Medium.CONFIG: ".toml .ini .cfg .conf .yaml .yml .json .xml .zcml .sh .bash .bat .ps1 .service .tf .mk"
    " .dockerfile .properties .spec .pth .nix .env",
    Medium.CODE: ".pyi .pyw .pyx .pxd .pxi .ipynb .wsgi .tac .cgi .doctest .robot .feature .kv .ui .qml"
    " .c .cc .cpp .rs",
    Medium.TEMPLATE: ".html .htm .jinja .jinja2 .j2 .mako .tmpl .tpl .pt .py-tpl .in .template"
    " .cmake .groovy .tcl .vim",
    Medium.DOCS: ".rst .md .mdx .txt .qmd",
}
_MEDIA = {suffix: medium for medium, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NEVER_PYTHON = frozenset(
    ".js .mjs .jsx .ts .tsx .vue .map .css .scss .less .svg .png .jpg .jpeg .gif .ico .webp"
    " .woff .woff2 .ttf .eot .pdf .po .pot .mo .csv .tsv .sql .lock .log .pyc .so .zip .gz .h .java .go"
    " .orig .bak .rej .diff .patch".split()
)
_PYTHON_IMPORT = re.compile(rb"^from [\w.]+ import [\w(*]", re.MULTILINE)
_HISTORY = re.compile(
    r"(?i)(^|/)(change(s|logs?)(\.d)?|history|news(fragments)?|releases?([-_]?notes)?|what_?s_?new)(/|[-._][^/]*$|$)"
)


def medium_of(path: str) -> Medium | None:
    """Return how a file that is not Python is searched for names, or None if it is not."""
    name = basename(path)
    suffix = splitext(name)[1].lower()
    if name.startswith(".git") and not suffix:
        return None
    if not suffix or name.startswith("Dockerfile") or name == "entry_points.txt":
        # Makefiles, Procfiles, rc files and scripts that are run by their shebang.
        medium = Medium.DOCS if name.isupper() else Medium.CONFIG
    elif suffix.endswith(("_t", "_tmpl", "_tpl")) or (suffix in (".txt", ".js") and "templates/" in path):
        medium = Medium.TEMPLATE
    elif suffix in _NEVER_PYTHON:
        return None
    else:
        medium = _MEDIA.get(suffix, Medium.UNKNOWN)
    return None if medium is Medium.DOCS and _HISTORY.search(path) else medium


def may_name_code(path: str) -> bool:
    return medium_of(path) is not None


def is_searched(path: str, content: bytes) -> bool:
    """Say whether a file that may name code does count, now that its content is known."""
    return medium_of(path) is not Medium.UNKNOWN or _PYTHON_IMPORT.search(content) is not None


class Mentions(Struct, array_like=True, gc=False):
    words: tuple[str, ...] = ()
    """Names that a program may look up."""
    dotted: tuple[str, ...] = ()
    """Dotted paths that a program may load."""
    documented: tuple[str, ...] = ()
    """Names that the documentation shows as code, which makes a public one part of the interface."""
    documented_whole: tuple[str, ...] = ()
    """Modules and classes whose members are all documented."""
    test_patterns: tuple[str, ...] = ()
    """The names that pytest is told to collect."""
    collects_every_file: bool = False
    style: tuple[Setting, ...] = ()
    imported: tuple[str, ...] = ()
    """The words of its plain `import` statements."""


IDENTIFIER = re.compile(r"[^\W\d]\w*")
_DOTTED = re.compile(r"\b[^\W\d]\w*+(?:[.:]\w++)+")
_FROM_IMPORT = re.compile(r"\bfrom ([\w.]+) import (\([\w\s,.]*|[\w ,*]*)")
_FROM_IMPORT_LINE = re.compile(r"^[ \t]*from [\w.]+ import .*", re.MULTILINE)
_IMPORT_LINE = re.compile(r"\bimport ([\w., ]+)")
_KEYWORD_TABLE = re.compile(r"^\*+ ?(?:test cases|tasks|keywords|settings)\b", re.MULTILINE | re.IGNORECASE)
_KEYWORD = re.compile(r"(?i)(?:given |when |then |and |but )?([^\W\d]\w*(?: \w+)*)")
_SECTION = re.compile(r"^(?=\[)", re.MULTILINE)
_LINTER_SECTION = re.compile(
    r"\[+(?:tool[.:])?(?:mypy|ruff|flake8|pylint|pyright|isort|black|coverage|pycodestyle)\b"
)
_DOCTEST_LINE = re.compile(r"^[ \t]*(?:>>>|\.\.\.)(.*)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#.*|^[ \t]*;.*", re.MULTILINE)
_TEMPLATE_CODE = re.compile(r"(?s:\{\{.{0,2000}?\}\}|\{%.{0,2000}?%\})|\$\{[^}]*|<%[^>]*|tal:\w+=\"[^\"]*")
_LINKED_FILE = re.compile(
    r"""\b(?:href|src)=["'](?:[\w./-]*/)?(\w+\.(?:json|html|xml|csv|css|js|txt|pdf|rss))["']"""
)
_DIRECTIVE = re.compile(
    r"^[ \t]*(?:\.\. (?:py:)?(auto\w+|click|argparse|function|class|\w*method|attribute|data)::"
    r"|```\{(auto\w+)\}|(:::)|:(?:func|pyobject|ref|module):)"
    r"[ \t]+~?([\w.:]+)((?:\n[ \t]+:.*)*)",
    re.MULTILINE,
)
_COLLECTED = re.compile(r"python_(?:classes|functions)[ \t]*[=:]\s*(\[[^\]]*|.*(?:\n[ \t].*)*)")
_EVERY_FILE = re.compile(r"""python_files\s*[=:][\s\["']*\*\.py""")
_SUMMARY = re.compile(r"\.\. (?:autosummary|testsetup|testcode)::.*((?:\n(?:[ \t].*)?)*)")
_SHOWN_AS_CODE = re.compile(r"```.*?```|`[^`\n]+`|^(?:[ \t]{2}|\t|\.\. )[^\n]*", re.MULTILINE | re.DOTALL)


def doctest_code(text: str) -> str:
    return "\n".join(_DOCTEST_LINE.findall(text)) if ">>>" in text else ""


def dotted_names(code: str) -> set[str]:
    names = {name.replace(":", ".") for name in _DOTTED.findall(_FROM_IMPORT.sub("", code))}
    for module, imported in _FROM_IMPORT.findall(code):
        names.update(f"{module}.{name}" for name in IDENTIFIER.findall(imported))
        if "*" in imported:
            names.add(module)
    return names


def read_mentions(medium: Medium, content: bytes) -> Mentions:
    """Return the names and test patterns in a file that is not Python."""
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if medium is Medium.DOCS:
        return _mentions_in_documentation(text)
    linked = _only_linked(text) if medium is Medium.TEMPLATE else set()
    if medium is Medium.TEMPLATE:
        finders = (_TEMPLATE_CODE, _FROM_IMPORT_LINE, _DOTTED)
        text = "\n".join(found for finder in finders for found in finder.findall(text))
    elif medium is Medium.CONFIG:
        text = _COMMENT.sub("", text)
    elif _KEYWORD_TABLE.search(text):
        # Robot Framework calls `add_item` for "Add Item".
        text += "\n" + " ".join(keyword.lower().replace(" ", "_") for keyword in _KEYWORD.findall(text))
    text = text.replace("\\n", "\n")
    collected = re.findall(r"[\w*]+", " ".join(_COLLECTED.findall(text)))
    patterns = tuple(name if "*" in name else f"{name}*" for name in collected)
    loading = _without_linter_settings(text) if medium is Medium.CONFIG else text
    return Mentions(
        _words(loading),
        tuple(sorted(dotted_names(loading) - linked)),
        test_patterns=patterns,
        collects_every_file=bool(_EVERY_FILE.search(text)),
        style=read_settings(text) if medium is Medium.CONFIG else (),
        imported=_words(" ".join(_IMPORT_LINE.findall(text)))
        if medium in (Medium.CODE, Medium.UNKNOWN)
        else (),
    )


def _only_linked(page: str) -> set[str]:
    """Return the files that a page only links to. `index.json` is then no module `json` in `index`."""
    linked = set(_LINKED_FILE.findall(page))
    return linked and linked - dotted_names(_LINKED_FILE.sub("", page))


def _without_linter_settings(text: str) -> str:
    """Drop the sections that list modules for a linter to check or skip, which loads none of them."""
    sections = _SECTION.split(text)
    return "".join(
        section for section in sections if "plugin" in section or not _LINTER_SECTION.match(section)
    )


def _mentions_in_documentation(text: str) -> Mentions:
    directives = _DIRECTIVE.findall(text)
    run = "\n".join([doctest_code(text), *_SUMMARY.findall(text), *(found[3] for found in directives)])
    whole = {name for *_, is_mkdocs, name, options in directives if is_mkdocs or "members:" in options}
    shown = "\n".join(_SHOWN_AS_CODE.findall(text))
    named_members = "\n".join(found[4] for found in directives)
    imported = dotted_names("\n".join(_FROM_IMPORT_LINE.findall(text)))
    return Mentions(
        _words(f"{run}\n{named_members}"),
        tuple(sorted(dotted_names(run) | imported)),
        _words(shown),
        tuple(sorted(whole)),
    )


def _words(text: str) -> tuple[str, ...]:
    return tuple(sorted(set(IDENTIFIER.findall(text))))
