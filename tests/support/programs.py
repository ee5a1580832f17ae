"""Seeded random packages that mix live code with every kind of debt that is deleted or inlined."""

import json
import subprocess
import sys

from tests.support.repos import write_files

_IMPORTS = {"math": "math.floor({})", "operator": "operator.neg({})", "json": "len(json.dumps({}))"}
_RUN = """
import importlib, json, sys
results = {}
for root in sys.argv[1:]:
    sys.path.insert(0, root)
    try:
        results[root] = importlib.import_module("app.main").run()
    except Exception as error:
        results[root] = repr(error)
    sys.path.pop(0)
    for name in [name for name in sys.modules if name.split(".")[0] == "app"]:
        del sys.modules[name]
print(json.dumps(results))
"""


def random_module(rng, number):
    """Its `entry` runs some of its definitions, and some of the previous module's."""
    libraries = rng.sample(sorted(_IMPORTS), rng.randint(1, 3))
    parts = ["".join(f"import {name}\n" for name in libraries)]
    calls = [_IMPORTS[name] for name in libraries]
    if number:
        parts[0] += f"from app.m{number - 1} import _f0 as _earlier\nfrom . import m{number - 1}\n"
        calls += ["_earlier({})", f"m{number - 1}.entry({{}})"]
    parts.append("STEPS = []\n\n\ndef _step(function):\n    STEPS.append(function)\n    return function\n")
    for index in range(rng.randint(3, 7)):
        name, value = f"_f{index}", rng.choice(calls).format("x")
        forms = [
            f"def {name}(x):\n    return {value} + {index}\n",
            f"def {name}(x):\n    return {value}\n",
            f"# About {index}.\ndef {name}(x):\n    return {value} * 2\n    x += 1\n    return x\n",
            f"@_step\ndef {name}(x):\n    return {value} - 1\n",
            f"_K{index} = {index}\nif _K{index} >= 0:\n"
            f"    def {name}(x):\n        return {value} + _K{index}\n",
            f"def {name}(x):\n    y = 0\n    z = []\n    y = {value}\n    return y\n",
            f"def {name}(x):\n    y = 0\n    if x:\n        y = {value}\n    return y\n",
            f"def {name}(x):\n    def spare():\n        return x\n\n    return {value} + 3\n",
        ]
        parts.append(rng.choice(forms))
        calls.append(rng.choice([f"{name}({{}})"] * 9 + [f"globals()['_f%d' % {index}]({{}})"]))
    parts.append(_random_classes(rng, calls))
    calls += ["Leaf().go({})", "Leaf().size({})", "Leaf().ask('one', {})", "Other().size({})"]
    parts.append(_random_dicts(rng, number))
    used = ", ".join(call.format("x") for call in rng.sample(calls, rng.randint(1, 5)))
    parts.append(
        f"def entry(x):\n    return sum([{used}, *(step(x) for step in STEPS)]) + hash_of([A, B, C])\n\n\n"
        "def hash_of(value):\n    return sum(i * ord(c) for i, c in enumerate(repr(value)))\n"
    )
    return "\n\n".join(parts)


def _random_classes(rng, calls):
    def method(name, default=1):
        value = rng.choice(calls[:2]).format("x")
        return f"    def {name}(self, x={default}):\n        y = {value}\n        return y + 1\n"

    override = rng.choice(
        [method("size"), method("size", 2), "    def size(self, x=1):\n        return super().size(x)\n"]
    )
    return (
        f"class Base:\n{method('size')}\n{method('_a')}\n{method('_on_one')}\n"
        f"    def go(self, x):\n        return self.{rng.choice(['_a', 'size'])}(x) + self.size()\n\n"
        "    def ask(self, verb, x):\n        return getattr(self, f'_on_{verb}')(x)\n\n\n"
        f"class Leaf(Base):\n{override}\n{method(rng.choice(['_a', '_b']))}\n\n"
        f"class Other:\n{method('size')}\n{method('_a')}"
    )


def _random_dicts(rng, number):
    shared = [
        f'"a": {number}',
        f'"n": "{number}"',
        f'"m": {number}.5',
        '"d": (1, 2)',
        f'"e": "y{number}"',
        rng.choice(['"f": []', '"f": 7']),
    ]
    text = ""
    for name in "ABC":
        items = list(shared)
        items.insert(rng.choice([0, 1, 6]), f'"name": "{name}"')
        text += f"{name} = {{\n" + "".join(f"    {item},\n" for item in items) + "}\n"
    return text


def random_package(rng, size=3):
    files = {f"app/m{number}.py": random_module(rng, number) for number in range(size)}
    imports = "".join(f"from app import m{number}\n" for number in range(size))
    entries = ", ".join(f"m{number}.entry(x)" for number in range(size))
    main = f"{imports}\n\ndef run():\n    return [[{entries}] for x in (0, 7)]\n"
    return {"app/__init__.py": "", **files, "app/main.py": main}


def results_of(folder, versions):
    """What app.main.run() gives in each version of a package."""
    roots = [str(folder / str(number)) for number in range(len(versions))]
    for root, files in zip(roots, versions, strict=True):
        write_files(root, files)
    done = subprocess.run(
        [sys.executable, "-B", "-c", _RUN, *roots], capture_output=True, text=True, check=True
    )
    return list(json.loads(done.stdout).values())
