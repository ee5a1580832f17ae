"""Scanning only what a patch touched must tell the codemods and the diff check what a whole scan would."""

import random
import re
import sysconfig
from pathlib import Path

import pytest
from msgspec.msgpack import encode
from msgspec.structs import asdict

from sweeper.rules.file_checks import inspect_patch
from sweeper_analyzers.candidates import Candidate, Site
from sweeper_analyzers.facts import DefKind, Flags, Unparsed
from sweeper_analyzers.rewriting.source import Original, Source
from sweeper_analyzers.scan import scan
from sweeper_analyzers.scan.rescan import RESCANNED

TANGLED = '''\
"""Every way for one statement to depend on another."""
from __future__ import annotations

import json
import os.path
import os
import re, sys
from typing import TYPE_CHECKING, List
from .shapes import (
    Circle,  # noqa: F401
    Square as Box,
)

if TYPE_CHECKING:
    from .users import User
try:
    import yaml
except ImportError:
    yaml = None

__all__ = ["load", "Store"]
LIMIT = 3
low, high = 0, 9
OPTIONS = {"a": 1, "b": 2, "c": LIMIT}
for step in range(2):
    pass


def load(user: "User", size=LIMIT):
    """
    >>> Box(re.escape("a"))
    """
    global cache, json
    cache = json = size
    return json.loads(os.path.join(user, step))
    print("never")


# Kept for compatibility.
@load
def save(items):
    from .db import Row
    unread = 0
    rows = []  # type: List[Row]
    def each(item):
        nonlocal rows
        return [item, low, cache, missing]
    return each


def late():
    global codecs
    import codecs


def _encode(text):
    return codecs.encode(text)


SAMPLE = """
def fake(x):
    >>> sys.exit(high)
"""


class Store(Circle):
    """A store."""
    size = LIMIT
    left, right = 1, 2
    double = size * 2; triple = left

    @property
    def name(self):
        "Its name."
        return self._name(yaml.dump(self, a=1, b=2, c=3))

    @name.setter
    def name(self, value=right):
        self.value = _encode(value)

    class Inner:
        def size(self, n=size):
            return Store.size + n

    def _name(self, x): return super()._name(x)


if __name__ == "__main__":
    result = save(OPTIONS)
'''
SNIPPETS = [
    "{name} = 1",
    "del {name}",
    "import {name}",
    "from .other import {name}",
    "from .other import *",
    "from __future__ import annotations",
    "{name}, spare = 1, 2",
    "global {name}",
    "nonlocal {name}",
    "return {name}",
    "print({name}.{other})",
    "def {name}(self): return {other}",
    "class {name}:",
    "class {name}[{other}]:",
    "def {name}():",
    "if {name}:",
    "@{name}",
    '"""',
    "'>>> {name}()'",
    "# type: {name}",
    "(",
    "x = 1 + \\",
]
# A patch only adds to these, where the name is bound as it was.
LASTING = Flags.ESCAPES | Flags.REASSIGNED | Flags.REBOUND | Flags.NOQA


def edited(rng, text, facts):
    lines, names = text.split("\n"), re.findall(r"\b[A-Za-z_]\w+", text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        chosen = rng.choice(facts.definitions[1:])
        at = rng.choice([chosen.start_line - 1, chosen.end_line, rng.randrange(len(lines))]) % len(lines)
        own = slice(chosen.start_line - 1, chosen.end_line)
        name = rng.choice([rng.choice(names), rng.choice(facts.definitions[1:]).name])
        snippet = re.match(" *", lines[at])[0] + rng.choice(SNIPPETS).format(
            name=name, other=rng.choice(names)
        )
        match rng.randrange(7):
            case 0 | 1:
                del lines[own]
            case 2:
                del lines[at]
            case 3:
                lines.insert(at, snippet)
            case 4:
                lines[at] = snippet
            case 5:
                lines[at] = re.sub(rng.choice(re.findall(r"\w+", lines[at]) or ["x"]), name, lines[at])
            case 6:
                moved = lines[own]
                lines[own] = rng.choice([moved, []])
                lines[at:at] = moved
    return "\n".join(lines)


def comparable(facts):
    """Paths are numbered in the order that they were met, so they are compared by name."""
    plain = {field: getattr(facts, field) for field in RESCANNED - {"global_names", "unbound_names"}}
    plain["qualified_names"] = sorted(facts.qualified_names)
    plain["definitions"] = [
        asdict(d)
        | {
            "qualified_names": sorted(facts.qualified_names[at] for at in d.qualified_names),
            "flags": d.flags & ~LASTING,
        }
        for d in facts.definitions
    ]
    return plain


def check_edits(text, rng, count):
    """Returns how many of the patched files were read only in part."""
    facts = scan(text.encode())
    original, whole = Original("m.py", text.encode(), encode(facts)), Source("m.py", text.encode())
    in_part = 0
    for _ in range(count):
        content = edited(rng, text, facts).encode()
        quick, full = original.with_content(content), whole.with_content(content)
        site = Site("m.py", 1, facts.lines, "")
        claim = Candidate(kind="semantic", variant="", title="", why="", sites=(site,), lines_saved=1)
        assert inspect_patch([claim], {"m.py": original}, {"m.py": quick}) == inspect_patch(
            [claim], {"m.py": whole}, {"m.py": full}
        )
        if isinstance(full.scanned.facts, Unparsed):
            continue
        assert comparable(quick.facts) == comparable(full.facts)
        for field in ("global_names", "unbound_names"):
            was, now, found = (set(getattr(each, field)) for each in (facts, full.facts, quick.facts))
            assert now <= found <= now | was
        for now, found in zip(full.facts.definitions, quick.facts.definitions, strict=True):
            assert not now.flags & ~found.flags
        in_part += len(quick.scanned.code) < len(content)
    return in_part


@pytest.mark.parametrize("seed", range(3))
def test_a_rescan_of_tangled_code_equals_a_whole_scan(seed):
    assert check_edits(TANGLED, random.Random(seed), 150) > 40


@pytest.mark.parametrize("name", ["shlex", "fnmatch", "sched"])
def test_a_rescan_of_real_code_equals_a_whole_scan(name):
    text = Path(sysconfig.get_path("stdlib"), f"{name}.py").read_text(encoding="utf-8")
    assert check_edits(text, random.Random(name), 30) > 8


def test_only_what_was_touched_or_names_what_is_gone_is_read():
    before = b"def a():\n    return 1\ndef b():\n    return a()\ndef c():\n    return 3\n"
    after = Original("m.py", before, encode(scan(before))).with_content(before.partition(b"1\n")[2])
    assert after.scanned.code == "def b():\n    return a()\npass\n"
    assert [each.name for each in after.facts.definitions if each.kind is DefKind.FUNCTION] == ["b", "c"]
    assert "a" in after.facts.unbound_names


def test_a_function_is_seen_to_be_overwritten_once_its_reader_is_gone():
    before = b"def a():\n    return 1\nb = a\ndef a():\n    return 2\n"
    after = Original("m.py", before, encode(scan(before))).with_content(before.replace(b"b = a\n", b""))
    assert (scan(before).redundant, after.facts.redundant) == ([], [1])


def test_namesakes_that_swap_places_are_both_still_used():
    short, long = b"@x\ndef a(): ...\n", b"@y\ndef a():\n    1\n    2\n"
    before, after = short + long + b"b = a\n", long + short + b"b = a\n"
    patched = Original("m.py", before, encode(scan(before))).with_content(after)
    assert comparable(patched.facts) == comparable(scan(after))
