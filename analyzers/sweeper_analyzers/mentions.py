"""Names of Python code in files that are not Python: configuration, templates and documentation."""

import re
from enum import Enum, auto
from posixpath import basename, splitext

from msgspec import Struct


class Medium(Enum):
    CONFIG = auto()
    CODE = auto()
    TEMPLATE = auto()
    DOCS = auto()


_SUFFIXES = {
    Medium.CONFIG: ".toml .ini .cfg .conf .yaml .yml .json .xml .zcml .sh .bash .bat .ps1 .service .tf .mk"
    " .dockerfile .properties .spec .pth .nix",
    Medium.CODE: ".pyi .pyx .pxd .pxi .ipynb .wsgi .tac .cgi .doctest .robot .feature .kv .ui .qml .c .cc .cpp .rs",
    Medium.TEMPLATE: ".html .htm .jinja .jinja2 .j2 .mako .tmpl .tpl .pt .py-tpl .in .template",
    Medium.DOCS: ".rst .md .mdx .txt .qmd",
}
_MEDIA = {suffix: medium for medium, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_HISTORY = re.compile(
    r"(?i)(^|/)(change(s|logs?)(\.d)?|history|news(fragments)?|releases?([-_]?notes)?|what_?s_?new)(/|[-._][^/]*$|$)"
)


def medium_of(path: str) -> Medium | None:
    name = basename(path)
    suffix = splitext(name)[1].lower()
    if not suffix or name.startswith("Dockerfile"):
        # Makefiles, Procfiles, rc files and scripts that are run by their shebang.
        medium = Medium.DOCS if name.isupper() else Medium.CONFIG
    elif suffix.endswith("_t") or (suffix == ".txt" and "templates/" in path):
        medium = Medium.TEMPLATE
    elif suffix in _MEDIA:
        medium = _MEDIA[suffix]
    else:
        return None
    return None if medium is Medium.DOCS and _HISTORY.search(path) else medium


def may_name_code(path: str) -> bool:
    return medium_of(path) is not None
