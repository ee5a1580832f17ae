from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.jury.reading.leads import find_leads
from sweeper.jury.reading.outline import Outline, outline_of
from sweeper.jury.reading.parts import parts_of
from sweeper_analyzers.candidates import Candidate, Site


def leads(*bodies, known=()):
    outlines = {f"{n}.py": outline_of(f"def f{n}(a, b):\n    {body}\n") for n, body in enumerate(bodies)}
    return [[end.path for end in lead.ends] for lead in find_leads(outlines, known)]


@pytest.mark.parametrize(
    "template",
    [
        pytest.param("{0}.casefold()\n    {0}.rjust()", id="rare calls"),
        pytest.param("g{0}(threads={0}.settings['threads'])", id="a keyword expression"),
        pytest.param("raise E{0}('The playlist has no tracks to fetch')", id="a long message"),
        pytest.param("g{0}(lambda {0}: {0}['width'] * {0}['height'])", id="a lambda"),
    ],
)
def test_a_rare_signal_is_a_lead_whatever_the_variables_are_called(template):
    bodies = [template.format(name) for name in "ab"]
    assert leads(*bodies, "return a.other()") == [["0.py", "1.py"]]
    assert not leads(*bodies * 4)


@pytest.mark.parametrize(
    "body", ["a.casefold()", "return a + b", "'''A long docstring that is no message.'''"]
)
def test_a_small_likeness_is_no_lead(body):
    assert not leads(body, body)


def test_what_a_finding_explains_is_no_lead():
    body = "raise Error('The playlist has no tracks to fetch')"
    sites = (Site("0.py", 1, 2, "f0"), Site("1.py", 1, 2, "f1"))
    known = Candidate(kind="duplicate-function", variant="", title="", why="", sites=sites, lines_saved=1)
    assert leads(body, body) and not leads(body, body, known=[known])


@pytest.mark.parametrize("text", ["def f(:", "\0", "def f():\n    return " + "a + " * 5000 + "a"])
def test_a_file_that_cannot_be_outlined_has_no_leads(text):
    assert outline_of(text) == Outline()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    lines=st.lists(st.sampled_from(["", "def f():", "    x = 1", "class A:", "y" * 500]), min_size=1),
    size=st.integers(250, 1000),
)
def test_parts_cover_a_file_once_and_fit(lines, size):
    parts = list(parts_of("a.py", "\n".join(lines) + "\n", size))
    assert (parts[0].first_line, parts[-1].last_line) == (1, len(lines))
    assert all(one.last_line + 1 == other.first_line for one, other in pairwise(parts))
    assert all(0 < part.characters <= size for part in parts)


def test_a_file_is_cut_between_definitions():
    text = "".join(f"def f{n}():\n" + "    step()\n" * 9 + "\n" for n in range(30))
    assert {part.first_line % 11 for part in parts_of("a.py", text, 1000)} == {1}
