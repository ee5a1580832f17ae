"""Programs that could notice a consolidation give the same answer after it, or get no patch."""

import subprocess
import sys
from textwrap import indent

import pytest

from tests.analyzers.test_duplicates import BILL, bills, duplicates, method, patched, slug, survey_of
from tests.support.repos import write_files

GO = "\n\ndef go():\n    return {}\n"
FLATTEN = """\
def {0}(items, pad={1}):
    flat = [pad]
    for item in items:
        if isinstance(item, (list, tuple)):
            flat.extend({0}(item))
        elif item is not None:
            flat.append(item)
    return flat


"""
GUARD = "class Guard:\n    def __del__(self):\n        print('released')\n\n\n"


def fields(base="    size = 3\n", decorator=""):
    heirs = (f"\n\nclass {name}(Base):\n{decorator}{method('cut')}" for name in ("BigField", "SmallField"))
    return f"class Base:\n{base}" + "".join(heirs)


def modules(first, second, header="", ending="    return joined\n"):
    return {"app/a.py": header + slug(first, ending), "app/b.py": header + slug(second, ending)}


def held(made):
    code = bills(BILL.replace("    net =", f"    guard = {made}\n    net ="), header=GUARD)["app/bills.py"]
    return (
        code
        + GO.format("ledger({'price': 1, 'count': 1}, Book())")
        + ("\n\nclass Book(dict):\n    def items(self):\n        print('read')\n        return ()\n")
    )


PROGRAMS = {
    "keys of a table": modules("cut", "cut", "SIZE = 1\n\n\n")
    | {"app/main.py": "from app import a, b\n" + GO.format("len({a.cut, b.cut})")},
    "star import": modules("one", "two")
    | {"app/main.py": "one = len\nfrom app.b import *\n" + GO.format("one('A b')")},
    "patched builtin": modules("cut", "cut", "SIZE = 1\n\n\n", "    return ord(joined)\n")
    | {"app/main.py": "from app import b\n\nb.ord = len\n" + GO.format("b.cut('A b')")},
    "required variable": {
        "app/a.py": "import os\n\nKEY = os.environ['SWEEPER_UNSET']\n\n\n" + slug("cut"),
        "app/main.py": slug("cut") + GO.format("cut('A b')"),
    },
    "mangled name": {
        "app/main.py": f"{slug('__one')}\n\n{slug('_two')}\n\nclass Page:\n    slug = _two('A b')\n"
        + GO.format("Page.slug, __one('A b')")
    },
    "listed globals": {
        "app/main.py": slug("one", "    return joined[:1]\n")
        + slug("two", "    return joined[:2]\n")
        + GO.format("sorted(globals())")
    },
    "listed methods": {"app/main.py": fields() + GO.format("'cu' + 't' in vars(BigField)")},
    "listed attributes": {
        "app/main.py": fields("    def names(self):\n        return dir(self)\n")
        + GO.format("Base().names()")
    },
    "tried attribute": {
        "app/main.py": fields() + "\n\ndef go(field=Base()):\n    try:\n        return field.cut('A b')\n"
        "    except AttributeError:\n        return None\n"
    },
    "recursion with other defaults": {
        "app/main.py": FLATTEN.format("one", 1)
        + FLATTEN.format("two", 2)
        + GO.format("one([[0]]), two([[0]])")
    },
    "object with a finalizer": {"app/main.py": held("Guard()")},
}


def answer(folder, files):
    write_files(folder, {"app/__init__.py": ""} | files)
    command = [sys.executable, "-BS", "-c", "from app.main import go; print(go())"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("files", PROGRAMS.values(), ids=PROGRAMS)
def test_no_program_notices(files, tmp_path):
    survey = survey_of(files)
    (finding,) = duplicates(survey)
    after = survey.rewrite(finding.candidate, {}) if finding.patch else {}
    assert answer(tmp_path / "after", files | after) == answer(tmp_path / "before", files)


def test_a_file_that_held_only_the_copy_keeps_its_line_ends():
    files = {path: text.replace("\n", "\r\n") for path, text in modules("slug", "slug").items()}
    assert patched(files) == {"app/b.py": "from app.a import slug as slug\r\n"}


def test_a_caller_that_needs_no_result_still_unpacks_it():
    block = BILL + '    total, rest = map(int, order["note"].split())\n'
    code = bills(block)["app/bills.py"].replace("append(total)", "append(1)").replace("} due", "}{rest}")
    assert "    return total, rest\n" in patched({"app/bills.py": code})["app/bills.py"]


def test_a_recursive_call_stays_out_of_a_helper():
    walk = f"def walk(self, order):\n{BILL}    return total + self.walk(order.next)\n"
    code = "".join(f"class {name}:\n{indent(walk, '    ')}\n\n" for name in ("Tree", "Chain"))
    assert patched({"app/bills.py": code})["app/bills.py"].count("self.walk(") == 2
