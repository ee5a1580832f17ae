"""The work of a survey grows in proportion to the length of a function, whatever its shape."""

import cProfile
import pstats

import pytest

from sweeper_analyzers.duplicates import planning
from tests.support.surveys import survey_of

BLOCK = """\
x = a.load(b)
y = x.parse(a, b) + len(x)
if y > b.limit:
    b.note(y, x)
    y = b.limit
a.store(x, y, b.mode)"""


def function(name, lines):
    return f"def {name}(a, b):\n" + "".join(f"    {line}\n" for line in lines) + "    return a\n"


COPIES = function("_one", BLOCK.splitlines()) + function("_two", BLOCK.splitlines())
SHAPES = {
    "repeated blocks": ("", BLOCK + "\na.step{i}()"),
    "computed attributes": ("", "v{i} = getattr(a, 'x{i}' + b)\nb(v{i})"),
    "repeated import": ("", "import json\nb(json)"),
    "calls of a copy": (COPIES, "a.m{i}(_one(a, b), _two(a, b))"),
}


def calls_made(header, statements, repeats):
    lines = [line for i in range(repeats) for line in statements.format(i=i).splitlines()]
    survey = survey_of({"app/long.py": header + function("long", lines)})
    profile = cProfile.Profile()
    profile.runcall(lambda: survey.analysis)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(("header", "statements"), SHAPES.values(), ids=SHAPES)
def test_four_times_the_lines_take_about_four_times_the_work(header, statements, monkeypatch):
    monkeypatch.setattr(planning, "_MOST_TRACED_LINES", 1000, raising=False)
    survey_of({"app/copies.py": COPIES}).analysis  # noqa: B018 - loads the codemods
    assert calls_made(header, statements, 200) < 5 * calls_made(header, statements, 50)
