"""Code that a patch dedents or shortens is laid out as the project's formatter would lay it out."""

import subprocess
import sys
from textwrap import indent

import pytest

from sweeper_analyzers.style import read_settings, style_of
from tests.support.surveys import findings_of, survey_of

PROJECT = "[project]\nrequires-python = '>=3.11'\n"
WIDTH = 50


def formatted(code):
    command = [sys.executable, "-m", "ruff", "format", "--isolated", f"--line-length={WIDTH}", "-"]
    return subprocess.run(command, input=code, text=True, capture_output=True, check=True).stdout


def dedented(statement, settings):
    """Return a function after the patch that lifts its one formatted statement out of an `if`."""
    code = f"import sys\n\n\ndef run(a, b):\n    if sys.version_info >= (3, 9):\n{indent(statement, ' ' * 8)}"
    survey = survey_of({"pyproject.toml": PROJECT + settings, "app/a.py": formatted(code)})
    (finding,) = findings_of(survey, "dead-branch")
    return survey.rewrite(finding.candidate, {})["app/a.py"].decode()


@pytest.mark.parametrize(
    "statement",
    [
        "return a.send_all(b.first_item, b.last_item)",
        "return a.first_long_name + b.second_long_name",
        "return (a.first_long_name, b.second_long_name)",
        "return (row.name for row in a.all_of_its_rows)",
        "a.send(b.first_item, b.last_item,)",
        "a.send(b.wrap(b.first_item, b.the_last_item), b.other_item, b.one_more_item)",
        "a.total = a.first_long_name + b.the_long_name",
        "assert a.first_long_name == b.second_long_name",
        "a.rows[0] = a.first_long_name + b.a_long_name",
    ],
)
def test_the_formatter_finds_nothing_to_change(statement):
    after = dedented(statement, f"[tool.ruff]\nline-length = {WIDTH}\n")
    assert after == formatted(after)


def test_without_a_formatter_the_author_keeps_the_line_breaks():
    after = dedented("return a.send_all(b.first_item, b.last_item)", f"[x]\nmax-line-length = {WIDTH}\n")
    assert "send_all(\n" in after


@pytest.mark.parametrize(
    ("text", "width"),
    [("  - id: black\n    args: [--line-length=100]\n", 100), ("run: ruff format --check\n", 88), ("", 0)],
)
def test_a_hook_or_a_workflow_names_the_formatter(text, width):
    style = style_of(read_settings(text), ())
    assert (style.has_formatter, style.line_length) == (bool(width), width)
