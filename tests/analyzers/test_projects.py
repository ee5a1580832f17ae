"""How names resolve in the layouts that repositories really have."""

import pytest

from sweeper.errors import SweeperError
from tests.support.surveys import findings_of, sites_of, survey_of

HELPERS = "def _used(): ...\ndef _unused(): ...\n"


def dead(files, **settings):
    return {
        site
        for finding in findings_of(survey_of(files, **settings), "dead-code")
        for site in sites_of(finding)
    }


@pytest.mark.parametrize(
    ("home", "user", "statement", "others"),
    [
        ("src/shop/util.py", "tests/test_a.py", "from shop.util import _used", ["src/shop/__init__.py"]),
        ("src/corp/shop/util.py", "main.py", "from corp.shop.util import _used", []),
        ("pkg/sub/util.py", "pkg/other/a.py", "from ..sub.util import _used", ["pkg/__init__.py"]),
        (
            "a/ns/util.py",
            "b/ns/web.py",
            "from ns.util import _used",
            ["a/pyproject.toml", "b/pyproject.toml"],
        ),
        ("tools/util.py", "tools/run.py", "from util import _used", []),
        ("odd/place/util.py", "tests/test_a.py", "from util import _used", []),
    ],
)
def test_an_import_finds_its_module(home, user, statement, others):
    files = {home: HELPERS, user: f"{statement}\n_used()\n", **dict.fromkeys(others, "")}
    assert dead(files) == {f"{home}:_unused"}


def test_a_use_is_followed_through_re_exports_and_module_attributes():
    files = {
        "app/deep.py": HELPERS,
        "app/middle.py": "from . import deep as inner\n",
        "main.py": "import app.middle\napp.middle.inner._used()\n",
        "app/namesake.py": "def _used(): ...\n",
    }
    assert dead(files) == {"app/deep.py:_unused", "app/namesake.py:_used"}


def test_thirty_modules_may_import_back_from_the_package_that_stars_them():
    item = "from ..base import base\n\n\nclass Item{}(base):\n    def _hook(self): ...\n"
    files = {f"app/items/item{n}.py": item.format(n) for n in range(30)}
    files["app/__init__.py"] = "".join(f"from .items.item{n} import *\n" for n in range(30))
    files["app/base.py"] = (
        "class base:\n    def __init__(self):\n        self._hook()\n\n    def _spare(self): ...\n"
    )
    assert dead(files) == {"app/base.py:base._spare"}


def relayed(times):
    files = {f"app/m{n + 1}.py": f"from app.m{n} import run\n" for n in range(times)}
    return files | {"app/m0.py": "def run(): ...\n", "a.py": f"from app.m{times} import run\n\nrun()\n"}


def test_a_name_is_followed_through_a_hundred_re_exports_and_far_more_are_refused():
    assert not findings_of(survey_of(relayed(100)), "unused-public")
    with pytest.raises(SweeperError, match="too deeply chained"):
        findings_of(survey_of(relayed(1000)), "unused-public")


def test_a_base_is_found_in_a_module_that_its_package_loads_lazily():
    files = {
        "app/__init__.py": "import lazy\n\ntext = lazy.Module('text')\n",
        "app/text/base.py": "class Base: ...\n",
        "app/text/live.py": "from app.text.base import Base\n\n\nclass Live(Base): ...\n",
    }
    project = survey_of(files).project
    (base,), (live,) = (project.modules[f"app/text/{n.lower()}.py"].names[n] for n in ("Base", "Live"))
    assert project.classes.bases[live] == [base]


def test_a_ladder_of_diamonds_has_a_resolution_order():
    rung = "class L{0}(A{0}): ...\nclass R{0}(A{0}): ...\nclass A{1}(L{0}, R{0}): ...\n"
    project = survey_of(
        {"a.py": "class A0: ...\n" + "".join(rung.format(n, n + 1) for n in range(40))}
    ).project
    order = project.classes.resolution_order(project.modules["a.py"].names["A40"][0])
    assert [project.definitions[each].name for each in order[:4]] == ["A40", "L39", "R39", "A39"]


def test_a_base_class_in_the_virtual_environment_is_read():
    tool = "from kit import Tool\nclass Search(Tool):\n    def _run(self): ...\n    def _spare(self): ...\n"
    library = {
        ".venv/lib/python3.11/site-packages/kit/__init__.py": "from .base import Tool\n",
        ".venv/lib/python3.11/site-packages/kit/base.py": "class Tool:\n    def run(self): self._run()\n",
    }
    assert dead({"app/tools.py": tool}) == set()
    assert dead({"app/tools.py": tool, **library}) == {"app/tools.py:Search._spare"}


def test_a_module_named_like_its_library_does_not_hide_the_outside_base():
    backend = "import redis\nclass Connection(redis.Connection):\n    def _connect(self): ...\n"
    assert dead({"app/redis.py": backend}) == set()


def test_settings_and_comments_silence_findings():
    files = {
        "app/a.py": "def _one(): ...\ndef _two(): ...\n# sweeper: ignore\ndef _three(): ...\n",
        "app/b.py": "# sweeper: ignore-file[dead-code]\ndef _four(): ...\n",
    }
    assert dead(files) == {"app/a.py:_one", "app/a.py:_two"}
    assert dead(files, analysis={"keep": ["app/*:_o*"]}) == {"app/a.py:_two"}
    assert dead(files, analysis={"disable": ["dead-code"]}) == set()
    with pytest.raises(SweeperError, match="deadcode"):
        dead(files, analysis={"disable": ["deadcode"]})
