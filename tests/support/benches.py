"""The command line, run inside a repository against a roster on the scripted model server."""

import json

from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.config.consent import allow
from sweeper.config.loading import user_file
from sweeper.store.database import default_path, open_reader
from tests.support.repos import make_repo


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value)


class Desk:
    def __init__(self, tmp_path, monkeypatch, files):
        self.root = make_repo(tmp_path, files)
        monkeypatch.chdir(self.root)

    def configure(self, settings):
        allow(self.root)
        chosen = settings.model_dump(mode="json", exclude_defaults=True)
        user_file().parent.mkdir(parents=True, exist_ok=True)
        user_file().write_text("".join(f"{key} = {_toml(value)}\n" for key, value in chosen.items()))

    def run(self, *arguments, stdin=None, exits=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == exits, result.stderr
        return result

    def sql(self, query):
        with open_reader(default_path(self.root)) as db:
            return db.tuples(query)
