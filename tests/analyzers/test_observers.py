"""Every way in which a program observes itself, against every kind of patch.

Each program must print the same after a patch, or get none.
"""

import subprocess
import sys
from textwrap import indent
from typing import NamedTuple

import pytest

from sweeper_analyzers.semantic.model import Change
from sweeper_analyzers.semantic.roots import Roots
from tests.support.repos import write_files
from tests.support.surveys import survey_of


class Observer(NamedTuple):
    header: str = ""
    """At the top of the patched module."""
    callee: str = "pass"
    """In a function that the patched code calls."""
    call: str = "note"
    """What the patched code calls, if not that function."""
    own: str = "pass"
    """In the patched function itself."""
    outside: str = ""
    """In another module, which has imported `subject`, `Child` and `run`."""
    helpers: str = ""
    """The text of app/helpers.py."""


class Patch(NamedTuple):
    kind: str
    variant: str
    run: str = "note(text)"
    functions: str = ""
    child: str = ""
    sibling: str = ""
    imports: str = ""


SUBJECT = """\
{imports}
{header}


def note(text):
    {callee}
    return text


class Base:
    def start(self, text):
        {callee}
        return text.title()


class Child(Base):
    def status(self):
        return "ok"

{child}

class Sibling(Base):
    def status(self):
        return self.start("a").count("A")

{sibling}

{functions}


def run(text):
    return {run}
"""
MAIN = """\
from app import subject
from app.subject import Child, Sibling, run

print(run("a b"), Child().status(), Sibling().status())
"""
STEPS = """\
    words = text.strip().lower().split()
    {own}
    {call}(text)
    kept = [word for word in words if word.isalpha()]
    kept.sort(key=len, reverse=True)
    longest = max(map(len, kept), default=0)
    padded = [word.ljust(longest) for word in kept]
    joined = "-".join(padded).rstrip()
    slug = joined.replace(" ", "_") or "untitled"
"""
SETTINGS = "    'retries': 5,\n    'backoff': 2.5,\n    'ttl': 600,\n    'ack': 'late',\n    'zone': 'eu',\n"


def function(name, before="", after="    return slug\n"):
    return f"def {name}(text):\n{before}{STEPS}{after}\n\n"


def method(name):
    return indent(function(name).replace("(text):", "(self, text):", 1), "    ")


PATCHES = {
    "remove a function": Patch("dead-code", "function", functions="def _spare():\n    return 1"),
    "remove a method": Patch("dead-code", "method", child="    def _spare(self):\n        return 1\n"),
    "remove a local": Patch(
        "dead-code", "unread-local", "one(text)", function("one", before="    spare = 1\n")
    ),
    "remove an attribute": Patch(
        "dead-code", "write-only", child="    def __init__(self):\n        self._spare = 1\n        print()\n"
    ),
    "remove an import": Patch("unused-import", "spare", imports="import json"),
    "inline a wrapper": Patch(
        "pass-through", "wrapper", "_spare(text)", "def _spare(text):\n    return {call}(text)"
    ),
    "remove an override that calls its parent": Patch(
        "pass-through",
        "calls-parent",
        "Child().start(text)",
        child="    def start(self, text):\n        return super().start(text)\n",
    ),
    "remove an override that repeats its parent": Patch(
        "pass-through",
        "repeats-parent",
        "Child().start(text)",
        child="    def start(self, text):\n        {callee}\n        return text.title()\n",
    ),
    "drop a copy": Patch(
        "duplicate-function", "identical", "one(text), _spare(text)", function("one") + function("_spare")
    ),
    "delegate to a copy": Patch(
        "duplicate-function", "identical", "one(text), two(text)", function("one") + function("two")
    ),
    "move methods to their base": Patch(
        "duplicate-function",
        "identical",
        "Child().cut(text), Sibling().cut(text)",
        child=method("cut"),
        sibling=method("cut"),
    ),
    "extract a helper": Patch(
        "duplicate-block",
        "identical",
        "one(text), two(text)",
        function(
            "one",
            "    print(sorted(text).pop().upper(), sep='-')\n    print(text.center(40).encode().hex())\n",
            "    return f'{{slug}} due'.center(40).strip().partition('u')[0].swapcase()\n",
        )
        + function(
            "two",
            "    while len(text) > 9 and not text.isdigit():\n        text = text[1:].removesuffix('.')\n",
            "    for key in text:\n        slug += str(abs(hash(1)) * ord(key[0]))\n    return slug\n",
        ),
    ),
    "share settings": Patch(
        "shared-config",
        "dict",
        "MAIL, SMS, PUSH",
        "".join(
            f"{name} = {{{{\n    'name': '{name}',\n{SETTINGS}}}}}\n" for name in ("MAIL", "SMS", "PUSH")
        ),
    ),
}

LOG = (
    "import logging, sys\n\nlogging.basicConfig(stream=sys.stdout, format='%(funcName)s')\nlog = logging.root"
)
WARN = "import warnings\n\nwarnings.showwarning = lambda *warning: print(warning[2][-7:])"
OBSERVERS = {
    "inspect.stack": Observer("import inspect", "print(inspect.stack()[1].function)"),
    "stack, imported by name": Observer("from inspect import stack", "print(stack()[1].function)"),
    "stack, renamed": Observer("from inspect import stack as calls", "print(calls()[2].function)"),
    "stack, star imported": Observer("from inspect import *", "print(stack()[1].function)"),
    "stack, re-exported": Observer(
        "from app.helpers import stack", "print(stack()[1].function)", helpers="from inspect import stack"
    ),
    "sys._getframe": Observer("import sys", "print(sys._getframe(1).f_code.co_name)"),
    "depth of the stack": Observer("import traceback", "print(len(traceback.extract_stack()))"),
    "caller found in another module": Observer(
        "from app import helpers",
        "helpers.who()",
        helpers="from inspect import stack\n\n\ndef who():\n    print(stack()[2].function)\n",
    ),
    "warning aimed at a caller": Observer(WARN, "warnings.warn('old', stacklevel=4)"),
    "log format that names the function": Observer(LOG, call="log.error"),
    "own locals": Observer(own="print(sorted(locals()))"),
    "own locals by vars": Observer(own="print(sorted(vars()))"),
    "locals of the caller": Observer("import sys", "print(sorted(sys._getframe(1).f_locals))"),
    "vars of a class": Observer(outside="print(sorted(vars(Child)))"),
    "__dict__ of a class": Observer(outside="print(sorted(Child.__dict__))"),
    "one key of a class's __dict__": Observer(outside="print(Child.__dict__.get('start') is None)"),
    "dir of a class": Observer(outside="print(dir(Child), dir(subject.Base))"),
    "vars of a class, in a helper": Observer(
        outside="from app.helpers import names\n\nprint(names(Child))",
        helpers="def names(kind):\n    return sorted(vars(kind))\n",
    ),
    "vars of an instance": Observer(outside="child = Child()\nprint(vars(child))"),
    "methods compared": Observer(outside="print(Child.start is subject.Base.start)"),
    "built name of a member": Observer(outside="part = 'are'\nprint(hasattr(Child(), f'_sp{part}'))"),
    "built name in a module": Observer(outside="part = 'are'\nprint(hasattr(subject, f'_sp{part}'))"),
    "vars of a module": Observer(outside="print(sorted(vars(subject)))"),
    "getmembers of a module": Observer(
        outside="from inspect import getmembers\n\nprint([name for name, _ in getmembers(subject)])"
    ),
    "own globals": Observer(callee="print(sorted(globals()))"),
}


def program(observer, patch):
    slots = observer._asdict()
    parts = {name: text.format(**slots) for name, text in patch._asdict().items()}
    return {
        "app/__init__.py": "",
        "app/subject.py": SUBJECT.format(**slots, **parts),
        "app/helpers.py": observer.helpers,
        "app/main.py": MAIN + observer.outside + "\n",
    }


def patched_versions(files, patch):
    survey = survey_of(files)
    return [
        files | survey.rewrite(finding.candidate, {})
        for finding in survey.analysis.findings
        if finding.patch and (finding.candidate.kind, finding.candidate.variant) == patch[:2]
    ]


def output(folder, files):
    write_files(folder, files)
    command = [sys.executable, "-BS", "-c", "import app.main"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def is_noticed(folder, observer, patch):
    files = program(observer, patch)
    if not (versions := patched_versions(files, patch)):
        return False
    before = output(folder, files)
    assert before[0] == 0, "the program must run"
    return any(output(folder, version) != before for version in versions)


@pytest.mark.parametrize("patch", PATCHES.values(), ids=PATCHES)
def test_a_program_that_observes_nothing_gets_the_patch(patch, tmp_path):
    assert patched_versions(program(Observer(), patch), patch)
    assert not is_noticed(tmp_path, Observer(), patch)


@pytest.mark.parametrize("observer", OBSERVERS.values(), ids=OBSERVERS)
def test_no_patch_is_noticed(observer, tmp_path):
    assert [name for name, patch in PATCHES.items() if is_noticed(tmp_path, observer, patch)] == []


@pytest.mark.parametrize("observer", OBSERVERS.values(), ids=OBSERVERS)
def test_without_the_semantic_model_some_patch_is_noticed(observer, tmp_path, monkeypatch):
    monkeypatch.setattr(Change, "blocked_by", lambda change, project: None)
    monkeypatch.setattr(Roots, "reason", lambda roots, symbol_id: None)
    assert any(is_noticed(tmp_path, observer, patch) for patch in PATCHES.values())
