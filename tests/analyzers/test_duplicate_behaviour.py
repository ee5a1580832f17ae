"""Generated programs must do the same before and after each patch that the duplicate codemods write."""

import importlib
import os
import random
import re
import sys
from textwrap import indent

import pytest

from sweeper_analyzers.duplicates.codemod import readability
from tests.support.repos import write_files
from tests.support.surveys import survey_of

SEEDS = range(int(os.environ.get("SWEEPER_TEST_SEEDS", "3")))
NAMES = ["price", "count", "width", "level"]
OTHER_NAMES = ["cost", "amount", "height", "depth"]
PRELUDE = """\
from contextlib import nullcontext, suppress

LOG = []


def debug(*values):
    if len(LOG) > 5000:
        raise TypeError("a generated loop never ends")
    LOG.append(values)
    return len(LOG)


def risky(value):
    if value % 4 == 0:
        raise ValueError(value)
    return value + 1


def block():
    return suppress(ValueError)


def keep(later, kind, values):
    later.append(values.__next__)


async def pause(value):
    return risky(value)


"""


class Writer:
    """Writes statements that lean on everything that makes extraction hard."""

    def __init__(self, rng):
        self.rng = rng
        self.targets = NAMES
        self.kind = rng.choice(["plain"] * 4 + ["async", "generator"])

    def value(self):
        pick, number = self.rng.choice, self.rng.randint(1, 9)
        one, other = pick(NAMES), pick(NAMES)
        plain = [
            f"{one} + {number}",
            f"({one} * {other}) % 17",
            f"{one} - {other}",
            f"debug({one})",
            f"{number}",
        ]
        tricky = [
            f"risky({one})",
            f"sum({one} + step for step in range(2))",
            f"[{other} for {other} in (1, {one})][1]",
            f"({one} := {number}) + {other}",
            f"({one} % 2 and ({other} := {number}))",
            f"({one} < 9 < {other} < 20 < ({other} := {number}))",
            f"({number} if {one} % 2 else ({other} := {one} + 1))",
            f"len([{other} := step for step in range({one} % 3)])",
            f"(lambda {one}={other}: {one} + 1)()",
            f"min(range(3), key=lambda step: (step + {one}) % 3)",
            f"len(f'{{{one}=}}')",
            f"{{{one}: {other}}}[{one}]",
            *([f"await pause({one})"] * 3 if self.kind == "async" else []),
            f'len("""a\0 b""") + {one}',
        ]
        return pick(tricky if self.rng.random() < 0.2 else plain)

    def statements(self, size, depth=0, in_loop=False):
        return "".join(self.statement(depth, in_loop) for _ in range(size))

    def statement(self, depth, in_loop):
        rng = self.rng
        one, other = rng.choice(self.targets), rng.choice(NAMES)

        def suite(is_loop=in_loop):
            return indent(self.statements(rng.randint(1, 2), depth + 1, is_loop), "    ")

        def case():
            return indent(suite(), "    ")

        def plain():
            return f"    {rng.choice(self.targets)} = risky({rng.choice(NAMES)})\n"

        chance = rng.random()
        if chance < 0.7 or (depth > 1 and chance < 0.96):
            simple = [f"{one} = {self.value()}"] * 5 + [f"{one} += {self.value()}", f"debug({one}, {other})"]
            return rng.choice([*simple, f"{one}, {other} = {other} + 1, {self.value()}"]) + "\n"
        if chance < 0.96:
            return rng.choice(
                [
                    lambda: f"if {one} % 2:\n{suite()}",
                    lambda: f"if {one} > {other}:\n{suite()}elif {other} % 3:\n{suite()}else:\n{suite()}",
                    lambda: f"for {one} in range({other} % 3):\n{suite(True)}",
                    lambda: f"for turn in range(2):\n{suite(True)}else:\n{suite()}",
                    lambda: (
                        f"while debug() % 3:\n    debug()\n    debug()\n    debug()\n{suite(True)}    break\n"
                    ),
                    lambda: f"try:\n{suite()}except ValueError:\n{suite()}",
                    lambda: f"try:\n{suite()}finally:\n    debug({one})\n",
                    lambda: f"with suppress(ValueError):\n{suite()}",
                    lambda: f"with block():\n{suite()}",
                    lambda: f"with block(), nullcontext(risky({other})) as {one}:\n{suite()}",
                    lambda: (
                        f"try:\n{plain()}except ValueError:\n{suite()}else:\n{suite()}"
                        f"finally:\n{suite(False)}"
                    ),
                    lambda: f"try:\n{plain()}except* ValueError:\n{plain()}",
                    lambda: f"while ({one} := debug() % 4):\n{plain()}else:\n{suite()}",
                    lambda: (
                        f"match {other} % 4:\n    case {one} if {one} > 1:\n{case()}    case _:\n{case()}"
                    ),
                    lambda: f"match {one} % 3, {other}:\n    case 0, {one}:\n{case()}",
                ]
            )()
        rare = [
            f"later.append(lambda: {one})",
            f"later.append(({one} + step for step in range(1)).__next__)",
            f"if {one} % 5 == 0:\n    return {other}",
            f"if {one} % 7 == 0:\n    del {other}",
            f"try:\n    risky({other})\nexcept ValueError as {one}:\n    debug(0)",
            f"{one}: int",
            f"keep(later, list, ({one} + step for step in range(1)))",
            f"later.append((({one} := step) for step in range(1)).__next__)",
            "for call in later[:1]:\n    with suppress(StopIteration):\n        debug(call())",
            f"if {one} % 9 == 0:\n    raise ValueError\n    return {other}",
            f"def peek():\n    return {one}\nlater.append(peek)",
            "def poke():\n    nonlocal price\n    price += 1\nlater.append(poke)",
            *([f"yield {one}"] * 3 if self.kind == "generator" else []),
            *([f"if {one} % 2:\n    break", f"if {one} % 3:\n    continue"] * 2 if in_loop else []),
        ]
        return rng.choice(rare) + "\n"

    def site(self, name, block):
        rng = self.rng
        before, after = (self.statements(rng.randint(0, 2), 1) for _ in range(2))
        shown = ", ".join(rng.sample(NAMES, rng.randint(1, 2)))
        inner = indent(block + (after if rng.random() < 0.5 else ""), "    ")
        middle = rng.choice(
            [
                *[block] * 3,
                block + f"debug({shown})\n" + block,
                f"for outer in range(3):\n    debug({shown})\n{inner}",
                f"for outer in range(3):\n{inner}    if outer:\n        break\n",
                f"if price % 3:\n{inner}",
                f"try:\n{inner}except ValueError:\n    debug({shown})\n",
                f"try:\n{inner}finally:\n    debug({shown})\n",
                f"with suppress(ValueError):\n{inner}",
                f"try:\n    risky(count)\nfinally:\n{inner}",
                f"try:\n    risky(price)\nexcept ValueError:\n{inner}",
                f"for outer in range(3):\n    try:\n{indent(block, '        ')}"
                "    except ValueError:\n        continue\n",
            ]
        )
        start = "".join(f"{each} = {rng.randint(1, 9)}\n" for each in NAMES[2:] if rng.random() < 0.93)
        padding = "".join(
            f"LOG.{rng.choice(['count', '__contains__'])}({name}.__{w}__)\n" for w in ("name", "doc") * 4
        )
        body = f"{start}{before}{middle}{after}debug({shown})\n{padding}"
        opener = "async def" if self.kind == "async" else "def"
        return f"{opener} {name}(price, count, later):\n{indent(body, '    ')}\n\n"


def renamed(code):
    return re.sub(rf"\b({'|'.join(NAMES)})\b", lambda match: OTHER_NAMES[NAMES.index(match[0])], code)


def program_with_blocks(rng):
    writer = Writer(rng)
    writer.targets = rng.sample(NAMES, 2)
    block = writer.statements(rng.randint(8, 10))
    writer.targets = NAMES
    block = "# Update the figures.\n" + block
    sites = [writer.site(name, block) for name in ("first", "second", "third")[: rng.randint(2, 3)]]
    sites[-1] = renamed(sites[-1]) if rng.random() < 0.5 else sites[-1]
    return (PRELUDE + "".join(sites)).replace("\0", "\n")


def outcome(function, *arguments, **keywords):
    try:
        result = function(*arguments, **keywords)
        if hasattr(result, "send") and hasattr(result, "cr_frame"):
            result.send(None)
        return list(result) if hasattr(result, "gi_frame") else result
    except StopIteration as stop:
        return stop.value
    except NameError:
        return NameError
    except (ValueError, TypeError, AttributeError, ExceptionGroup) as error:
        return type(error)


def behaviour_of_module(code):
    namespace = {}
    exec(code, namespace)
    seen = []
    for name in ("first", "second", "third"):
        for price in range(8) if name in namespace else ():
            later = []
            seen += (outcome(namespace[name], price, price * 3 + 1, later), [outcome(each) for each in later])
    return seen, repr(namespace["LOG"])


def patches_of(survey):
    for finding in survey.analysis.findings:
        if finding.patch:
            assert finding.patch.check.violations == (), finding.patch.diff
            yield finding, survey.rewrite(finding.candidate, {})


def only_duplicates(files):
    others = ["dead-code", "unused-public", "unused-import", "pass-through", "shared-config"]
    return survey_of(files, analysis={"disable": others})


@pytest.mark.parametrize("seed", SEEDS)
def test_extracted_blocks_behave_the_same(seed, monkeypatch):
    # Safety must not rest on taste.
    for check in ("check_boundaries", "check_interface", "check_saving"):
        monkeypatch.setattr(readability, check, lambda *_: None)
    rng = random.Random(seed)
    patched = 0
    for _ in range(20):
        program = program_with_blocks(rng)
        for finding, after in patches_of(only_duplicates({"app/program.py": program})):
            behaviour = behaviour_of_module(after["app/program.py"])
            assert behaviour == behaviour_of_module(program), program + finding.patch.diff
            patched += 1
    assert patched


def function_body(rng, free_names):
    lines = ["total = price * 2 + count", "parts = []"]
    lines += (f"parts.append((total + {rng.randint(1, 50)}) % {rng.randint(3, 9)})" for _ in range(2))
    lines += rng.sample(["total += len(parts)", "parts.reverse()", "total -= max(parts)", "parts.sort()"], 3)
    lines += (f"total = {each}" for each in free_names)
    return "\n".join([*lines, 'label = "{}".join(map(str, parts))', ""])


def package_with_functions(rng, package):
    """Copies under one name or several, in modules whose own names for things may differ."""
    free = rng.sample(["floor(total / 2)", "total * RATE", "scale(total)", "abs(total)"], rng.randint(0, 2))
    ending = rng.choice(
        ["return total, label"] * 3 + ["yield total\nreturn label", "seen.append(total)\nreturn len(seen)"]
    )
    body = function_body(rng, free) + ending + "\n"
    extra = ", seen=[]" if "seen" in ending else ""
    opener = "async def" if "yield" not in ending and rng.random() < 0.15 else "def"
    shared_name = rng.choice(["tally", "_tally", None, None])
    files = {f"{package}/__init__.py": "", f"{package}/utils.py": "def scale(value):\n    return value * 3\n"}
    for position, module in enumerate(("north", "south")):
        text = f"from math import {rng.choice(['floor'] * 5 + ['ceil as floor'])}\n\n"
        text += f"from {package}.utils import scale\n"
        text += f"from {package} import north\n" if position and rng.random() < 0.4 else ""
        text += f"\nRATE = {position + 2}\n" + ("abs = bool\n" if rng.random() < 0.15 else "")
        for copy in range(1 if shared_name else rng.randint(1, 2)):
            name = shared_name or f"{rng.choice(['', '_', '_'])}{module}_{'ab'[copy]}_tally"
            code = f"{opener} {name}(price, count={rng.choice([1, 1, 1, 2])}{extra}):\n"
            code += indent(body.replace("{}", rng.choice("-----+")), "    ")
            code += f"\n\ndef use_{copy}(value):\n"
            code += f"    return {name}(value), {name}(count=value, price=2)\n"
            if rng.random() < 0.3 and opener == "def":
                code += f"\n\nAT_IMPORT_{copy} = {name}(4)\n"
            if rng.random() < 0.15:
                code += f"\n\ndef name_{copy}(value):\n    return [{name}][0].__name__\n"
            text += "\n\n" + (renamed(code) if rng.random() < 0.3 else code)
        files[f"{package}/{module}.py"] = text
    return files


def package_with_methods(rng, package):
    """Siblings with one method in common, among relatives that might notice if it moved."""
    free = rng.sample(
        ["total * self.rate", "total + self.__bonus", "total + super().offset()"], rng.choice([0, 1, 1, 2])
    )
    body = indent(function_body(rng, free) + "return total, label\n", "        ")
    method = f"    def tally(self, price, count=1):\n{body}"
    other = "    def tally(self, price, count=1):\n        return 'own', super().tally(price)\n"
    base = "class Base:\n    rate = 1\n\n    def offset(self):\n        return 1\n"
    base += "\n    def tally(self, price, count=1):\n        return 'base'\n" if rng.random() < 0.3 else ""
    classes = [
        f"class {name}({rng.choice(['Base'] * 4 + ['object'])}):\n    rate = {rate}\n    __bonus = {rate}\n\n"
        + method.replace("{}", rng.choice("-----+"))
        for rate, name in enumerate(("Left", "Right"), 2)
    ]
    relatives = [
        "class Plain(Base):\n    rate = 9\n",
        f"class Heir(Left):\n{other}",
        f"class Odd(Base):\n{other}\n\nclass Mixed(Left, Odd):\n    rate = 5\n",
        f"class Late(Right):\n{other}\n\nclass Both(Left, Late):\n    rate = 6\n",
        "class Borrower:\n    rate = 7\n    tally = Left.tally\n",
    ]
    classes += (each for each in relatives if rng.random() < 0.2)
    if rng.random() < 0.5:
        return {f"{package}/__init__.py": "", f"{package}/north.py": "\n\n".join([base, *classes])}
    return {
        f"{package}/__init__.py": "",
        f"{package}/base.py": base,
        f"{package}/north.py": "\n\n".join(["from .base import Base\n", classes[0]]),
        f"{package}/south.py": "\n\n".join(
            ["from .base import Base\nfrom .north import Left\n", *classes[1:]]
        ),
    }


def behaviour_of_package(root, package, files, public):
    """What each public name does, with the modules loaded in either order. Fills `public` if it is empty."""
    write_files(root, files)
    modules = sorted(path[:-3].replace("/", ".") for path in files if "__init__" not in path)
    seen = {}
    sys.path.insert(0, str(root))
    try:
        for order in (modules, modules[::-1]):
            importlib.invalidate_caches()
            loaded = {name: vars(importlib.import_module(name)) for name in order}
            if not public:
                public += [
                    (m, name) for m in modules for name, value in loaded[m].items() if is_own(m, name, value)
                ]
            for module, name in public:
                seen[order[0], module, name] = exercise(loaded[module][name])
            for name in [each for each in sys.modules if each.partition(".")[0] == package]:
                del sys.modules[name]
    finally:
        sys.path.remove(str(root))
    return seen


def is_own(module, name, value):
    return name.startswith("AT_") or (name[0] != "_" and getattr(value, "__module__", "") == module)


def exercise(value):
    if isinstance(value, type):
        # A base that is given a method had no use for it, so only what it could already do is compared.
        is_new = value.__name__ == "Base"
        return [
            None if is_new else outcome(lambda n=number: value().tally(n, count=2)) for number in range(3)
        ]
    results = [outcome(value, number) for number in range(3)] if callable(value) else [value]
    return [
        [outcome(lambda part=part: part) for part in (r if isinstance(r, tuple) else [r])] for r in results
    ]


@pytest.mark.filterwarnings("ignore:coroutine")
@pytest.mark.parametrize("write_package", [package_with_functions, package_with_methods])
@pytest.mark.parametrize("seed", SEEDS)
def test_merged_functions_behave_the_same(seed, write_package, tmp_path):
    rng = random.Random(seed)
    patched = 0
    for number in range(12):
        package = f"generated_{number}"
        files, public = write_package(rng, package), []
        try:
            before = behaviour_of_package(tmp_path / f"{number}", package, files, public)
        except TypeError:
            # Python refuses some of the generated class hierarchies.
            continue
        for index, (finding, after) in enumerate(patches_of(only_duplicates(files))):
            behaviour = behaviour_of_package(tmp_path / f"{number}-{index}", package, files | after, public)
            assert behaviour == before, "".join(files.values()) + finding.patch.diff
            assert finding.patch.check.public_names_lost == ()
            patched += 1
    assert patched
