"""A merge fits the project that it lands in: its names, imports, annotations and tests."""

import subprocess
import sys
from textwrap import indent

import pytest

from tests.analyzers.test_duplicates import (
    BILL,
    RECEIPT,
    bills,
    duplicates,
    patched,
    refusal,
    slug,
    survey_of,
)
from tests.support.repos import write_files

UTILS = "def first(items):\n    return items[0]\n"


def user_of(name):
    return (
        f"from app.utils import first\n\n\n{slug(name)}\n\ndef show(rows):\n    return {name}(first(rows))\n"
    )


def test_a_private_function_is_made_public_for_another_package():
    after = patched(
        {
            "app/utils.py": f"{UTILS}\n\n{slug('_slug')}\n\nHOME = _slug('Home')\n",
            "app/web/__init__.py": "",
            "app/web/pages.py": user_of("_slug"),
        }
    )
    assert after["app/web/pages.py"].startswith("from app.utils import first, slug\n")
    assert "_slug" not in "".join(after.values())


@pytest.mark.parametrize(
    ("settings", "name"), [("", "_slug"), ('[tool.pyright]\ntypeCheckingMode = "strict"\n', "slug")]
)
def test_within_a_package_the_type_checker_decides(settings, name):
    files = {"app/utils.py": UTILS, "app/pages.py": user_of("_slug"), "app/posts.py": user_of("_slug")}
    assert f"def {name}(text):" in patched(files | {"pyproject.toml": settings})["app/utils.py"]


def test_a_block_calls_the_function_that_already_holds_it():
    existing = f"def amount_due(order):\n{BILL}    return total\n"
    after = patched({"app/bills.py": f"{existing}\n\ndef receipt(order):\n    order.load()\n{BILL}{RECEIPT}"})
    assert after["app/bills.py"] == (
        f"{existing}\n\ndef receipt(order):\n    order.load()\n    total = amount_due(order)\n{RECEIPT}"
    )


def test_a_helper_keeps_the_name_of_the_methods_that_it_serves():
    method = indent("@staticmethod\n" + slug("_make_slug"), "    ")
    code = f"class Page(dict):\n{method}\n\nclass Post(list):\n{method.replace('60', '80')}"
    assert "def _make_slug(text, limit):" in patched({"app/pages.py": code})["app/pages.py"]


def test_a_helper_without_a_good_name_is_a_draft():
    steps = "".join(f"    x.{verb}(y)\n" for verb in "wake tune aim arm lock spin warm hold".split())
    (finding,) = duplicates(survey_of({"app/bills.py": bills(steps)["app/bills.py"].replace("total", "1")}))
    assert finding.patch.check.verification.new_names == ("app/bills.py:_shared_by_receipt",)


STRICT = {".github/workflows/types.yml": "run: mypy --strict app\n"}


def typed(block):
    code = bills(block)["app/bills.py"].replace("(order, book):", "(order: dict, book: dict) -> list:")
    return {"app/bills.py": code.replace("(order):", "(order: dict) -> str:")}


def test_a_strict_project_gets_an_annotated_helper_or_none():
    assert "(order: dict):" in patched(typed(BILL))["app/bills.py"]
    assert "type checker" in refusal(typed(BILL) | STRICT)
    known = typed(BILL.replace("net + tax", "int(net + tax)"))
    assert "(order: dict) -> int:" in patched(known | STRICT)["app/bills.py"]


SET_UP = """\
self.store = {}
self.store["kind"] = "KIND"
self.store["rows"] = list(range(3))
self.log = []
self.log.append(json.dumps(self.store))
self.log.append(len(self.store))
self.names = sorted(self.store)
self.names.reverse()
self.size = len(self.names)
"""


def case(name, kind, base="unittest.TestCase"):
    set_up = indent("super().setUp()\n" + SET_UP.replace("KIND", kind), " " * 8)
    return (
        f"\n\nclass {name}Test({base}):\n    def setUp(self):\n{set_up}\n"
        f'    def test_{name.lower()}(self):\n        self.assertEqual(self.store["kind"], "{kind}")\n'
    )


def heir(name):
    return "import json\n\nfrom tests.base import Base\n" + case(name, name.lower(), "Base")


def helper_user(name):
    return (
        f"import unittest\n\n\n{slug('make_slug')}\n\nclass {name}Test(unittest.TestCase):\n"
        f"    def test_{name.lower()}(self):\n"
        f'        self.assertEqual(make_slug("A {name}"), "a-{name.lower()}")\n'
    )


NAMES = ("Mail", "Chat", "Fax")
IMPORTS = "import json\nimport unittest\n"
SUITES = {
    "class _SendBase(unittest.TestCase):": {
        "tests/test_send.py": IMPORTS + "".join(case(name, "same") for name in NAMES)
    },
    "(case, kind):": {"tests/test_send.py": IMPORTS + "".join(case(name, name) for name in NAMES)},
    "(self, kind):": {
        "tests/base.py": "import unittest\n\n\nclass Base(unittest.TestCase):\n    maxDiff = None\n",
        **{f"tests/test_{name.lower()}.py": heir(name) for name in NAMES},
    },
    "from tests.helpers import make_slug": {
        f"tests/test_{name.lower()}.py": helper_user(name) for name in NAMES
    },
}


@pytest.mark.parametrize("sign", SUITES)
def test_tests_share_their_set_up_and_still_run(sign, tmp_path):
    files = SUITES[sign] | {"tests/__init__.py": ""}
    survey = survey_of(files)
    (finding,) = duplicates(survey)
    assert (finding.declined, finding.patch.check.violations) == ("", ())
    after = files | {path: text.decode() for path, text in survey.rewrite(finding.candidate, {}).items()}
    text = "".join(after.values())
    assert sign in text
    assert text.count("assertEqual") == len(NAMES)
    write_files(tmp_path, after)
    run = subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, capture_output=True, text=True)
    assert "Ran 3 tests" in run.stderr and run.returncode == 0


def test_a_test_keeps_what_it_calls_and_asserts():
    arrange = indent(SET_UP.replace("self.", ""), "    ") + "    store.update(log=log, size=size)\n"
    act = "    result = send(store)\n    assert result.ok\n    assert result.kind\n"
    tests = (f"\n\ndef test_{name}():\n{arrange}{act}    assert result.{name}\n" for name in "abc")
    after = patched({"tests/test_send.py": "import json\n" + "".join(tests)})["tests/test_send.py"]
    assert (after.count(act), after.count("names.reverse()")) == (3, 1)


def copies(change, name="quote"):
    code = f"def invoice(order):\n{BILL}    return total\n"
    return {"app/a.py": code, "app/b.py": change(code).replace("invoice", name)}


@pytest.mark.parametrize(
    ("files", "sign"),
    [
        (
            copies(lambda code: code.replace(">=", ">")),
            "app/b.py:5 has `>` where its copy at app/a.py:5 has `>=`",
        ),
        (copies(lambda code: code.replace("net + tax", "net - tax"), "invoice"), "app/b.py:9 has `-`"),
        (
            copies(lambda code: code.replace("gross", "base").replace("net = base", "net = gross")),
            "app/b.py:7 still has `gross`",
        ),
    ],
)
def test_a_slip_is_a_probable_bug_and_gets_no_patch(files, sign):
    (finding,) = duplicates(survey_of(files))
    assert finding.candidate.probable_bug and finding.patch is None
    assert sign in finding.candidate.why


@pytest.mark.parametrize(
    "files",
    [
        copies(lambda code: code.replace("gross", "base")),
        copies(lambda code: code.replace(">=", ">"), "invoice_strict"),
        copies(lambda code: code.replace("net + tax", "net - tax"), "refund"),
        copies(lambda code: code.replace("// 5", "// 4")),
    ],
)
def test_a_difference_that_is_meant_is_no_bug(files):
    (finding,) = duplicates(survey_of(files))
    assert not finding.candidate.probable_bug
