import re
import shlex

import pytest
import typer
import yaml
from typer.testing import CliRunner

from sweeper.cli import app

SKILL = CliRunner().invoke(app, ["skill"]).stdout


def test_its_front_matter_follows_the_specification():
    before, front, _ = SKILL.split("---\n", 2)
    fields = yaml.safe_load(front)
    assert before == ""
    assert fields["name"] == "sweeper"
    assert 0 < len(fields["description"]) <= 1024
    assert len(fields["compatibility"]) <= 500


@pytest.mark.parametrize("line", re.findall(r"(?m)^(?:git .*\| )?sweeper (.*)", SKILL))
def test_every_command_that_it_teaches_parses(line):
    name, *arguments = shlex.split(line)
    command = typer.main.get_command(app).commands[name]
    assert command.make_context(name, arguments).args == []
