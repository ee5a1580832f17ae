import random
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import msgspec
import pytest

from sweeper.errors import SweeperError
from sweeper_analyzers import dead_branch
from sweeper_analyzers.dead_branch.python_floor import is_available, lowest_version
from tests.support.surveys import findings_of, survey_of

TESTS = (
    "_ON",
    "not _ON",
    "a",
    "b",
    "_ON and a",
    "a or _ON",
    "not _ON or b",
    "say(0) and not _ON",
    "_ON is False",
)


def random_block(chance, depth):
    lines = []
    for _ in range(chance.randint(1, 3)):
        number, shape = chance.randint(1, 99), chance.random()
        if depth and shape < 0.55:
            headers = [f"if {chance.choice(TESTS)}:"]
            headers += [f"elif {chance.choice(TESTS)}:" for _ in range(chance.randint(0, 2))]
            for header in headers + ["else:"] * chance.randint(0, 1):
                lines += [header, *(f"    {line}" for line in random_block(chance, depth - 1))]
        elif shape < 0.7:
            lines.append(f"say(2 * ({number} + 1 if {chance.choice(TESTS)} else -1))")
        elif shape < 0.8:
            lines.append(f"say(({number} if {chance.choice(TESTS)} else 0, 'é'))  # Why.")
        else:
            lines.append(chance.choice([f"say({number})", "pass", f"return {number}"]))
    return lines


def behaviour(source):
    said, names = [], {}
    exec(source, names)
    results = [names["run"](a, b, said.append) for a in (0, 1) for b in (0, 1)]
    return said, results


@pytest.mark.parametrize("seed", range(40))
def test_folding_keeps_behaviour(seed):
    chance = random.Random(seed)
    body = ["if _ON:", "    say(0)", *random_block(chance, 3)]
    source = (
        f"_ON = {chance.choice([True, False])}\n\n\ndef run(a, b, say):\n    " + "\n    ".join(body) + "\n"
    )
    survey = survey_of({"app/steps.py": source}, analysis={"disable": ["dead-code", "unused-public"]})
    (finding,) = findings_of(survey, "dead-branch")
    assert not finding.patch.check.violations
    assert behaviour(survey.rewrite(finding.candidate, {})["app/steps.py"]) == behaviour(source)


@pytest.mark.parametrize(
    ("specifier", "floor"),
    [
        (">=3.9, <4", (3, 9, 0)),
        ("<4,>=3.8.1,!=3.9.0", (3, 8, 1)),
        ("~=3.10", (3, 10, 0)),
        ("^3.11 || ~2.7", (2, 7, 0)),
        (">3.8", (3, 8, 0)),
        ("==3.12.*", (3, 12, 0)),
        ("<3.12", None),
        ("*", None),
    ],
)
def test_the_floor_of_a_specifier(specifier, floor):
    assert lowest_version(specifier) == floor


def test_the_table_of_the_standard_library_holds_for_this_python():
    table = msgspec.toml.decode(Path(dead_branch.__file__).with_name("standard_library.toml").read_bytes())
    for name in " ".join(table["since"].values()).split():
        if "*" not in name and is_available(name, sys.version_info[:3]):
            resolve_name(name)
    for name in table["gone"].split():
        if "." not in name:
            with pytest.raises(ImportError):
                import_module(name)


def test_each_distribution_has_its_own_floor():
    code = "import sys\n\nMODE = 1 if sys.version_info >= (3, 10) else 2\n"
    files = {f"{name}/{name}.py": code for name in ("new", "old")}
    files["new/pyproject.toml"] = "[tool.poetry.dependencies]\npython = '^3.10'\n"
    files["old/setup.py"] = "from setuptools import setup\n\nsetup(python_requires='>=3.8')\n"
    (finding,) = findings_of(survey_of(files), "dead-branch")
    assert finding.candidate.sites[0].path == "new/new.py"


def test_a_comment_spares_one_branch_and_the_constant():
    code = (
        "_ON = True\n\n\ndef one():\n    return 1 if _ON else 2  # sweeper: ignore[dead-branch]\n\n\n"
        "def two():\n    return 3 if _ON else 4\n"
    )
    survey = survey_of({"app/steps.py": code})
    (finding,) = findings_of(survey, "dead-branch")
    assert survey.rewrite(finding.candidate, {})["app/steps.py"].decode() == code.replace(
        " if _ON else 4", ""
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"python": "three"}, "python"),
        ({"flags": {"a b": True}}, "not a Python expression"),
        ({"flags": {"A": 1}}, "bool"),
    ],
)
def test_a_wrong_setting_is_named(options, complaint):
    with pytest.raises(SweeperError, match=complaint):
        survey_of({"run.py": ""}, analysis={"options": {"dead-branch": options}})
