"""A deletion takes along what it orphans, and nothing else."""

import pytest

from sweeper.rules.catalogue import Rule
from tests.support.surveys import findings_of, survey_of

MAIN = "from app.a import live\n\nprint(live)\n"
LIVE = "def live():\n    return 1\n"


def patched(text, others=None):
    """Return app/a.py after its one dead-code patch, or None if that deletes it."""
    survey = survey_of({"app/a.py": text, "app/main.py": MAIN} | (others or {}))
    (finding,) = (finding for finding in findings_of(survey, "dead-code") if finding.patch)
    assert finding.patch.check.violations == ()
    content = survey.rewrite(finding.candidate, {})["app/a.py"]
    return content if content is None else content.decode()


def dead(value):
    return f"def _dead():\n    return {value}\n"


@pytest.mark.parametrize(
    ("above", "value"),
    [
        ("from pathlib import Path", "Path()"),
        ("from some_library import Thing", "Thing()"),
        ("from typing import TYPE_CHECKING\n\nif TYPE_CHECKING:\n    from os import PathLike", "PathLike"),
        ("import typing\n\nif typing.TYPE_CHECKING:  # pragma: no cover\n    from os import sep", "sep"),
    ],
)
@pytest.mark.parametrize("package", ["", "from app.a import *\n"])
def test_an_import_goes_with_its_last_use(above, value, package):
    assert patched(f"{above}\n\n\n{dead(value)}\n\n{LIVE}", {"app/__init__.py": package}) == LIVE


def test_an_import_that_another_file_takes_from_here_is_marked():
    text = f"from os import sep\n\n\n{dead('sep')}\n\n{LIVE}"
    after = patched(text, {"app/b.py": "from app.a import sep\n\nprint(sep)\n"})
    assert after == f"from os import sep  # noqa: F401\n\n\n{LIVE}"


def test_a_test_module_keeps_only_the_imports_that_hold_tests():
    kit = "class TestUser:\n    pass\n\n\nclass TestBase:\n    def test_it(self):\n        assert self\n"
    text = f"from tests.kit import TestBase, TestUser\n\n\n{dead('TestBase, TestUser')}"
    survey = survey_of({"tests/__init__.py": "", "tests/kit.py": kit, "tests/test_a.py": text})
    (finding,) = findings_of(survey, "dead-code")
    assert survey.rewrite(finding.candidate, {}) == {
        "tests/test_a.py": b"from tests.kit import TestBase  # noqa: F401\n"
    }


PLUGIN = {"app/plugin.py": "import atexit\n\natexit.register(print)\nA = 1\nB = 2\n"}


def test_the_last_import_of_a_module_with_side_effects_stays():
    after = patched(f"from app.plugin import A\n\n\n{dead('A')}\n\n{LIVE}", PLUGIN)
    assert after == f"from app.plugin import A  # noqa: F401\n\n\n{LIVE}"


def test_one_name_is_enough_to_load_a_module():
    after = patched(f"from app.plugin import A, B\n\n\n{dead('A')}\n\nlive = B\n", PLUGIN)
    assert after == "from app.plugin import B\n\nlive = B\n"


def test_helpers_of_unreachable_code_go_with_their_imports():
    helpers = "import os\n\n_SEP = os.sep\n\n\ndef _old(n):\n    return n and _old(n - 1) + _SEP\n\n\n"
    assert patched(f"{helpers}def live():\n    return n()\n    print(_old(1))\n") == (
        "def live():\n    return n()\n"
    )


@pytest.mark.parametrize(
    ("heading", "closing"),
    [
        ("# ===== Old =====\n# More words.\n\n\n", "# ===== End of old =====\n\n\n"),
        ("# ------\n# Old\n# ------\n", ""),
        ("# ── Old ──\n\n", ""),
        ("# region Old\n", "# endregion\n\n\n"),
        ("# Old helpers\n\n\n", ""),
    ],
)
def test_a_heading_goes_only_with_its_whole_section(heading, closing):
    rest = f"# ----- New -----\n\n\n{LIVE}"
    assert patched(f"print(1)\n\n\n{heading}{dead(1)}\n\n{closing}{rest}") == f"print(1)\n\n\n{rest}"
    assert heading.splitlines()[0] in patched(f"print(1)\n\n\n{heading}{dead(1)}\n\n{LIVE}")


def test_comments_left_inside_a_function_go_with_it():
    assert patched(f"{dead(1)}\n    # return 2\n\n\n{LIVE}") == LIVE


EMPTIED = f'"""Old."""\n\nimport logging\n\nlogger = logging.getLogger(__name__)\n\n\n{dead("logger")}'


def test_an_emptied_file_goes():
    assert patched(EMPTIED, {"app/main.py": ""}) is None


@pytest.mark.parametrize("main", ["import app.a\n", "from app.a import logger\n", "print('app.a')\n"])
def test_an_emptied_file_stays_while_something_names_it(main):
    assert patched(EMPTIED, {"app/main.py": main}).endswith("getLogger(__name__)\n")


@pytest.mark.parametrize(
    ("rows", "is_table"),
    [
        ("_A = 0\n_B = 1\n# Rare.\n_C = 2\n", True),
        ("_A = 0x10\n_B = 0x20\n_C = 0x40\n", True),
        ("_OP_A = 'get'\n_OP_B = 'put'\n_OP_C = 'del'\n_A = _OP_A\n", True),
        ("_A = 30\n_B = 'utf-8'\n_C = 4\n", False),
        ("_A = 0\n\n_B = 1\n\n_C = 2\n", False),
    ],
)
def test_a_table_that_is_in_use_keeps_its_rows(rows, is_table):
    assert bool(findings_of(survey_of({"app/a.py": f"{rows}print(_A)\n"}), "dead-code")) != is_table
    assert findings_of(survey_of({"app/a.py": rows}), "dead-code")


@pytest.mark.parametrize(
    ("body", "is_parked"),
    [
        ("return False\n    send(n)\n    return n", True),
        ("return n\n    n += 1\n    send(n)\n    return n", True),
        ("n += 1\n    return n\n    send(n)", False),
    ],
)
def test_code_behind_a_stray_return_is_too_weak_to_ship(body, is_parked):
    (finding,) = findings_of(survey_of({"app/a.py": f"def live(n):\n    {body}\n"}), "dead-code")
    assert (finding.candidate.strength < 0.5) == is_parked


def test_stubs_stay_where_the_docstring_says_so():
    assert findings_of(survey_of({"app/a.py": LIVE}), "unused-public")
    assert not findings_of(
        survey_of({"app/a.py": f'"""All signatures are kept."""\n{LIVE}'}), "unused-public"
    )


def test_an_import_may_go_whose_name_a_later_class_takes():
    text = "from os import PathLike\n\n\nclass PathLike:\n    pass\n"
    survey = survey_of({"app/a.py": text, "app/b.py": "import app.a\n"})
    (finding,) = findings_of(survey, "unused-public")
    after = {"app/a.py": text.partition("\n\n\n")[2].encode()}
    assert Rule.STILL_LOADS not in {
        fault.rule for fault in survey.check([finding.candidate], after).violations
    }


def test_a_kept_import_is_marked_for_each_checker():
    others = {"app/b.py": "from app.a import sep\n\nprint(sep)\n", "pyproject.toml": "[tool.pylint.main]\n"}
    after = patched(f"from os import sep\n\n\n{dead('sep')}\n\n{LIVE}", others)
    assert after.startswith("from os import sep  # noqa: F401  # pylint: disable=unused-import\n")


@pytest.mark.parametrize(("value", "after"), [("1", "def live():\n    return 2\n"), ("input()", None)])
def test_a_local_goes_with_its_last_reader_or_there_is_no_patch(value, after):
    code = f"def live():\n    size = {value}\n    return 2\n    print(size)\n"
    survey = survey_of({"app/a.py": code, "app/main.py": MAIN})
    patches = [finding for finding in findings_of(survey, "dead-code") if finding.patch]
    contents = [survey.rewrite(finding.candidate, {})["app/a.py"].decode() for finding in patches]
    assert contents == ([after] if after else [])


KIT = {
    "tests/__init__.py": "",
    "tests/kit.py": "import pytest\n\n\n@pytest.fixture\ndef server():\n    return 1\n",
}
USER = "def test_it(server):\n    assert server\n"


@pytest.mark.parametrize(
    ("module", "name", "is_reported"), [("tests.kit", "server", False), ("os", "sep", True)]
)
def test_a_variable_stays_that_only_holds_needed_imports(module, name, is_reported):
    text = f"from {module} import {name}\n\n_USED = ({name},)\n\n\n{USER}"
    findings = findings_of(survey_of(KIT | {"tests/test_a.py": text}), "dead-code")
    assert any("_USED" in finding.candidate.title for finding in findings) == is_reported


def test_no_patch_leaves_an_unused_import_that_a_parameter_hides():
    text = f"from tests.kit import server\n\n\n{dead('server')}\n\n{USER}"
    (finding,) = findings_of(survey_of(KIT | {"tests/test_a.py": text}), "dead-code")
    assert finding.patch is None and "hides it" in finding.declined


@pytest.mark.parametrize(
    ("header", "is_parked"),
    [("xtest_send(server)", True), ("_test_send()", True), ("_test_send(size)", False), ("send()", False)],
)
def test_a_test_that_is_switched_off_by_its_name_stays(header, is_parked):
    survey = survey_of({"tests/test_a.py": f"def {header}:\n    print(1)\n\n\n{USER}"})
    assert bool(findings_of(survey, "dead-code") + findings_of(survey, "unused-public")) != is_parked
