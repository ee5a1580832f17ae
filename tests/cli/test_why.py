"""`sweeper why` names what keeps a definition alive, and where."""

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.cli.why import _explanation
from sweeper.errors import SweeperError
from sweeper.guides import read_guide
from sweeper_analyzers.registry import analyzers
from tests.support.repos import make_repo
from tests.support.surveys import survey_of

FILES = {
    "app/__init__.py": "",
    "app/tools.py": """\
import atexit


def _round(value):
    return value


def _total(values):
    # Unlike _round, this adds.
    first = values[0]
    return _round(first)


@atexit.register
def _bye():
    pass


def _job():
    pass


def _spare():
    pass


class _Shell:
    def run(self, verb):
        print(verb)
        return getattr(self, f"_on_{verb}")()

    def _on_quit(self):
        pass
""",
    "app/main.py": "from app.tools import _Shell, _total\n\nprint('start')\n_Shell().run(_total([1]))\n",
    "jobs.yaml": "jobs:\n  - name: nightly\n    call: app.tools:_job\n",
}


def why(symbol):
    return list(_explanation(survey_of(FILES), "app/tools.py", symbol))


def test_users_are_followed_up_to_top_level_code(tmp_path, monkeypatch):
    monkeypatch.chdir(make_repo(tmp_path / "repo", FILES) / "app")
    result = CliRunner().invoke(app, ["why", "tools.py:_round"])
    assert result.stdout.splitlines() == [
        "app/tools.py:11: _round: _total uses it",
        "  app/main.py:4: _total: top-level code uses it",
    ]


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("_bye", "app/tools.py:14: _bye: defining it may register it"),
        ("_job", "jobs.yaml:3: _job: a file that is not analysed as Python names it"),
        ("_Shell._on_quit", "app/tools.py:30: _Shell._on_quit: a name that is built at run time"),
        ("_Shell.run", "app/main.py:4: _Shell.run: top-level code takes an attribute of this name"),
        ("_spare", "app/tools.py:23: _spare: nothing live uses it"),
    ],
)
def test_the_cause_comes_with_its_line(symbol, expected):
    (line,) = why(symbol)
    assert line.startswith(expected)


def test_an_unknown_name_is_an_error():
    with pytest.raises(SweeperError, match="defines no _on_quit"):
        why("_on_quit")


def test_every_definition_of_the_guide_has_an_explanation():
    for example in read_guide(analyzers()["dead-code"].guide).ignore:
        survey = survey_of(example.files, **example.settings)
        for path, module in survey.project.modules.items():
            for symbol in module.facts.by_symbol.keys() - {""}:
                assert list(_explanation(survey, path, symbol)), (example.why, symbol)
