"""Programs that could notice a consolidation give the same answer after it, or get no doubt-free patch."""

import subprocess
import sys
from textwrap import indent

import pytest

from tests.analyzers.test_duplicates import BILL, bills, duplicates, method, patched, slug, survey_of
from tests.support.repos import write_files
from tests.support.surveys import findings_of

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


def around(middle="", before="", after="", header=""):
    """Two functions with one block, which has some more lines in its middle and in its surroundings."""
    middle, before, after = (indent(f"{code}\n", "    ") if code else "" for code in (middle, before, after))
    shared = BILL.replace("    net =", f"{middle}    net =")
    return (
        f"{header}def one(order):\n{before}    print(sorted(order).pop().upper(), sep='-')\n{shared}{after}"
        "    return f'{total} due'.center(40).strip().split()\n\n\n"
        f"def two(order):\n{before}    while len(order) > 9:\n        order.popitem()\n{shared}"
        "    for key in order.copy():\n        total += len(key) * ord(key[0])\n    return total\n"
    )


def main(code, go, **others):
    return {"app/main.py": code + GO.format(go)} | {f"app/{name}.py": text for name, text in others.items()}


def block(middle="", before="", after="", header="", go="one(ORDER), two(ORDER)", **others):
    return main(ORDER + around(middle, before, after, header and f"{header}\n\n\n"), go, **others)


def in_class(header, go, first="one"):
    methods = around("gross += self.size").replace("(order):\n    ", "(self, order):\n    ")
    return main(f"{ORDER}{header}    size = 2\n\n" + indent(methods.replace("one(", f"{first}("), "    "), go)


def queues(*values):
    shared = "    'retries': 5,\n    'backoff': 2.5,\n    'ttl': 600,\n    'ack': 'late',\n"
    pairs = zip(("MAIL", "SMS", "PUSH"), values or ["'eu'"] * 3, strict=True)
    return "".join(f"{n} = {{\n    'name': '{n}',\n{shared}    'zone': {value},\n}}\n" for n, value in pairs)


ORDER = "ORDER = {'price': 100, 'count': 12}\n\n\n"
OWN_CUT = "    size = 3\n\n    def cut(self, text):\n        return text\n"
SUPPRESS = "from contextlib import suppress"
SPOOL = {"middle": "spool = scratch()\npath = spool.name", "after": "print(os.path.exists(path))"}
SHIP = """\
import inspect


def ship(function):
    space = {}
    exec(inspect.getsource(function), space)
    return space[function.__name__]
"""
PROGRAMS = {
    "a log format names the function": block(
        "logging.error('billed')",
        header="import logging, sys\n\nlogging.basicConfig(stream=sys.stdout, format='%(funcName)s')",
    ),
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
    "lock given to a manager": block(
        "with suppress(lock):\n    extra = order['none']\ngross += extra",
        "extra = 1",
        header=f"{SUPPRESS}\nlock = KeyError",
    ),
    "second item of a with": block(
        "with suppress(KeyError), order['none'] as extra:\n    rate += 1\ngross += extra",
        "extra = 1",
        header=SUPPRESS,
    ),
    "long comparison": block("print(9 < count < 3 < price < (extra := 5))\ngross += extra", "extra = 1"),
    "generator kept by a method": block(
        "BOX.update(gross + n for n in range(2))",
        after="gross = 0\nprint(list(BOX.items))",
        header="class Box:\n    def update(self, items):\n        self.items = items\n\n\nBOX = Box()",
    ),
    "annotation that never ran": block(
        "gross += sizes", "sizes: Dict[str] = 1", header="from typing import Dict"
    ),
    "variable that is let go": block("guard = None\nprint('next')", "guard = Guard()", header=GUARD),
    "generator left half way": block(
        "steps = watch()\nnext(steps)",
        after="print('after')",
        header="def watch():\n    try:\n        yield\n    finally:\n        print('closed')",
    ),
    "temporary file from a function": block(
        **SPOOL,
        header="import os\nfrom app.files import scratch",
        files="import tempfile\n\n\ndef scratch():\n    return tempfile.NamedTemporaryFile()\n",
    ),
    "temporary file by another name": block(
        **SPOOL, header="import os\nfrom tempfile import NamedTemporaryFile as scratch"
    ),
    "caller found two calls down": block(
        "trace.note()",
        header="from app import trace",
        trace="import sys\n\n\ndef _who():\n    return sys._getframe(2)\n\n\n"
        "def note():\n    print(_who().f_code.co_name)\n",
    ),
    "caller found by a constructor": block(
        "Note()",
        header="import sys\n\n\nclass Note:\n    def __init__(self):\n"
        "        print(sys._getframe(1).f_code.co_name)",
    ),
    "source read in another module": block(
        header="from app.ship import ship", go="ship(one)(ORDER)", ship=SHIP
    ),
    "submodule of the helper's name": main(
        f"import app._compute_total\n\n{ORDER}", "app.one(ORDER)", __init__=around(), _compute_total=""
    ),
    "self that is the class": in_class("class Till:\n", "Till(ORDER)", first="__new__"),
    "methods collected by a base": in_class(
        "class Base:\n    def __init_subclass__(cls):\n"
        "        cls.steps = [name for name, value in vars(cls).items() if callable(value)]\n\n\n"
        "class Till(Base):\n",
        "Till.steps",
    ),
    "methods listed by the class": in_class(
        "class Till:\n    def names(self):\n        return dir(self)\n\n", "Till().names()"
    ),
    "private method of an unread base": main(
        "import sys, types\n\nsys.modules['lib'] = lib = types.ModuleType('lib')\n"
        "exec('class Store:\\n _cut = 1\\n def run(self): return self._cut', vars(lib))\n"
        "from app.fields import BigField\n",
        "BigField().run()",
        fields="from lib import Store\n\n\n" + fields().replace("Base:", "Base(Store):"),
    ),
    "star import below": main(
        f"from app.a import SIZE\nfrom app.c import *\n\n\n{slug('cut')}",
        "cut('A b'), SIZE",
        a=f"SIZE = 1\n\n\n{slug('cut')}",
        c="def cut(text):\n    return 0\n",
    ),
    "builtin used above": main(f"FIRST = format(3)\n\n\n{slug('format')}", "FIRST", a=slug("format")),
    "subscript between the copies": main(
        "class Table:\n    def __class_getitem__(cls, key):\n        return _one(key)\n\n\n"
        f"{slug('_one')}\n\nHOME = Table['A b']\n\n\n{slug('two')}",
        "HOME",
    ),
    "class handed to another module": main(
        f"from app.tools import names\n\n\n{fields()}",
        "names(BigField)",
        tools="def names(cls):\n    return [name for name in cls.__dict__ if name[0] != '_']\n",
    ),
    "resolution order": main(fields(OWN_CUT), "BigField.mro()[1]"),
    "methods compared": main(fields(), "BigField.cut is SmallField.cut"),
    "method marked elsewhere": main(
        "from app.fields import BigField, SmallField\n\nBigField.cut.size = 1\nSmallField.cut.size = 2\n",
        "BigField.cut.size",
        fields=fields(),
    ),
    "base given the method elsewhere": main(
        "from app.fields import Base, BigField\n\nBase.cut = len\n", "BigField().cut('A b')", fields=fields()
    ),
    "method that dict() looks for": main(
        fields("    size = 3\n\n    def __iter__(self):\n        yield 1, 2\n").replace("cut", "keys"),
        "dict(Base())",
    ),
    "heir made by a function": main(
        f"{fields()}\n\nclass Other:\n    def cut(self, text):\n        return 0\n\n\n"
        "def make(base):\n    class Made(base, Other):\n        pass\n\n    return Made\n",
        "make(Base)().cut('A b')",
    ),
    "method lent by name": in_class(
        "class Other:\n    size = 3\n\n\ndef lend():\n    for name in ('one', 'two'):\n"
        "        setattr(Other, name, getattr(Till, name))\n    return Other()\n\n\nclass Till:\n",
        "lend().one(ORDER)",
    ),
    "kept copy hidden by a star import": main(
        f"{slug('one')}\n\n{slug('_two')}\n\nfrom app.c import *\n", "_two('A b')", c="one = len\n"
    ),
    "class made by a call": modules("cut", "cut", "SIZE = 1\n\n\n", "    return type(joined, (), {})\n")
    | main("from app import a, b\n", "a.cut('A'), b.cut('A')"),
    "variable of sys": modules("cut", "cut", "from sys import argv\n\n\n", "    return joined, argv\n")
    | main("import sys\nfrom app import a\n\nsys.argv = []\nfrom app import b\n", "a.cut('A'), b.cut('A')"),
    "warning aimed at the caller's caller": main(
        "import warnings\nfrom app import a\n\nwarnings.showwarning = lambda *it: print(it[2][-7:])\n",
        "a.two('A b')",
        a="from app.old import note\n\n\n"
        + "".join(slug(n, "    note()\n    return joined\n") for n in ("one", "two")),
        old="import warnings\n\n\ndef note():\n    warnings.warn('old', stacklevel=3)\n",
    ),
    "caller found by an imported object": block(
        "audit.who()",
        header="from app.trace import audit",
        trace="import sys\n\n\nclass Audit:\n    def who(self):\n"
        "        print(sys._getframe(1).f_code.co_name)\n\n\naudit = Audit()\n",
    ),
    "module tuned from outside": modules(
        "cut", "cut", "from app.c import SIZE\n\n\n", "    return joined[:SIZE]\n"
    )
    | main(
        "from app import a, b\n\n\ndef tune(**values):\n    for item in values.items():\n"
        "        setattr(b, *item)\n",
        "tune(SIZE=2), a.cut('Abc'), b.cut('Abc')",
        c="SIZE = 1\n",
    ),
    "listed classes": main(
        "import inspect\nfrom app import fields\n",
        "inspect.getmembers(fields, inspect.isclass)",
        fields=fields(OWN_CUT),
    ),
    "listed settings": main("from app import queues\n", "sorted(vars(queues))", queues=queues()),
    "parsed settings": main(
        "import ast\n",
        "ast.literal_eval(ast.parse(open('app/queues.py').read()).body[-1].value)",
        queues=queues(),
    ),
    "list between quotes": main(queues(*["""('"', [], '"')"""] * 3), "MAIL['zone'][1].append(1), SMS"),
    "values that only look alike": main(queues("""('a", "b',)""", "('a', 'b')", "('a', 'b')"), "MAIL, SMS"),
}


def answer(folder, files):
    write_files(folder, {"app/__init__.py": ""} | files)
    command = [sys.executable, "-BS", "-c", "from app.main import go; print(go())"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("files", PROGRAMS.values(), ids=PROGRAMS)
def test_no_program_notices(files, tmp_path):
    survey = survey_of(files)
    (finding,) = (*duplicates(survey), *findings_of(survey, "shared-config"))
    is_trusted = finding.patch and not finding.patch.check.verification.doubts
    after = survey.rewrite(finding.candidate, {}) if is_trusted else {}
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
