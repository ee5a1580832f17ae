"""No password in a repository reaches a model, a pull request, a commit message or an export."""

from contextlib import chdir

import pytest

from tests.support.batches import query, sweeper
from tests.support.forges import on
from tests.support.jurors import agreeable
from tests.support.model_server import ModelServer
from tests.support.repos import run_git


def three_times(template):
    return "".join(template.replace("NAME", name) for name in ("MAIL", "SMS", "PUSH"))


DICTS = three_times(
    'NAME = {\n    "name": "NAME",\n    "KEY": "swordfish",\n    "host": "db.internal",\n'
    '    "retries": 5,\n    "ttl": 600,\n    "ack": "late",\n}\n'
)
OPTIONS = "from options import option\n\n" + three_times(
    'NAME = option(\n    "--NAME-password",\n    default="swordfish",\n    host="db.internal",\n'
    '    retries=5,\n    ttl=600,\n    ack="late",\n)\n'
)


@on("github")
@pytest.mark.parametrize(
    ("path", "code"),
    [
        pytest.param("local_settings.py", DICTS.replace("KEY", "word"), id="a secret file"),
        pytest.param("queues.py", DICTS.replace("KEY", "password"), id="a telling key"),
        pytest.param("queues.py", OPTIONS, id="a name that the evidence leaves out"),
    ],
)
def test_shared_configuration_is_published_without_its_password(project, start, tmp_path, path, code):
    user = f"from shop.{path.removesuffix('.py')} import MAIL, PUSH, SMS\n\nprint(MAIL, PUSH, SMS)\n"
    root = start([], "", **{f"shop/{path}": code, "main.py": user})
    [(proposal,)] = query(root, "SELECT id FROM backlog WHERE kind = 'shared-config'")
    with ModelServer(agreeable) as server:
        seat = server.seat("openai", "m")
        (tmp_path / "jury.toml").write_text(
            f"[[jurors]]\nmodel = 'openai/m'\napi_base = '{seat['api_base']}'"
        )
        sweeper("sweep", root, "--config", tmp_path / "jury.toml")
    assert bool(server.requests) == (path != "local_settings.py")
    database = ("--db", root / ".sweeper/sweeper.duckdb")
    with chdir(root):
        sweeper("approve", proposal)
    sweeper("batch", root, "--open-prs")
    sweeper("report", *database, "--output", tmp_path / "report.html")
    [pull] = project.pulls()
    assert "retries" in pull["body"]
    published = {
        "requests": "".join(request.text for request in server.requests),
        "pull request": str(pull),
        "commits": run_git(root, "log", "--format=%B", pull["branch"]),
        "report": (tmp_path / "report.html").read_text(),
        **{form: sweeper("export", form, *database) for form in ("sarif", "markdown", "json", "csv")},
    }
    assert [name for name, text in published.items() if "swordfish" in text] == []
