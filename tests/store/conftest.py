import shutil

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.store.database import cache_dir, open_writer
from tests.support.backlogs import Backlog
from tests.support.repos import make_repo

FILES = {
    name: f"# {name}\n" + "".join(f"{name[-4]}{n} = {n}\n" for n in range(20))
    for name in ("a.py", "b.py", "lib/c.py")
}


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "empty.duckdb"
    with open_writer(path, None):
        pass
    return path


@pytest.fixture
def backlog(tmp_path, monkeypatch, empty_database):
    """A repository that is also the working directory, with a database that nothing has swept into."""
    made = Backlog(make_repo(tmp_path, FILES))
    cache_dir(made.db)
    shutil.copy(empty_database, made.db)
    monkeypatch.chdir(made.root)
    return made


@pytest.fixture
def cli():
    def run(*arguments, exits=0, **options):
        result = CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False, **options)
        assert result.exit_code == exits, result.output
        return result

    return run
