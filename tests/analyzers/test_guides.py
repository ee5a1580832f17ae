"""Every example in an analyzer's guide is a test."""

import pytest

from sweeper.guides import GuideExample, as_written, example_fault, read_guide, with_crlf_and_bom
from sweeper_analyzers.registry import BUILT_IN
from tests.support.surveys import InlineEngine


def examples(section):
    return [
        pytest.param(analyzer.kind, example, id=f"{analyzer.kind}: {example.why}")
        for analyzer in BUILT_IN
        for example in getattr(read_guide(analyzer.guide), section)
    ]


@pytest.mark.parametrize(("kind", "example"), examples("ignore"))
def test_must_ignore(kind, example):
    assert example_fault(kind, example, InlineEngine(), as_written, must_flag=False) == ""


@pytest.mark.parametrize("saved", [as_written, with_crlf_and_bom])
@pytest.mark.parametrize(("kind", "example"), examples("flag"))
def test_must_flag(kind, example, saved):
    assert example_fault(kind, example, InlineEngine(), saved, must_flag=True) == ""


@pytest.mark.parametrize(
    "mistake", [{"sites": ["a.py:other"]}, {"after": {"a.py": "print(2)\n"}}, {"declined": "no reason"}]
)
def test_a_wrong_example_fails(mistake):
    right = {
        "files": {"a.py": "import os\nprint(1)\n"},
        "sites": ["a.py:os"],
        "after": {"a.py": "print(1)\n"},
    }

    def fault(fields, must_flag=True):
        example = GuideExample(why="", **fields)
        return example_fault("unused-import", example, InlineEngine(), as_written, must_flag=must_flag)

    assert not fault(right)
    assert fault(right | mistake)
    assert fault(right, must_flag=False)
