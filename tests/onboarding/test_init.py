import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.config.loading import load_settings, user_file
from sweeper.config.settings import Settings
from sweeper.jury.provider import load_litellm
from sweeper.jury.roster import check_roster, seat_roster
from sweeper.onboarding.guessing import PROVIDERS
from sweeper.progress import Progress
from tests.support.repos import make_repo


def init(root, *flags):
    result = CliRunner().invoke(app, ["init", str(root), *flags], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout, load_settings(root, None, Progress())


@pytest.mark.parametrize(
    ("files", "tests", "formatter"),
    [
        ({"a.py": ""}, None, None),
        ({"tests/test_a.py": ""}, "python -m pytest", None),
        ({"pyproject.toml": "[tool.pytest.ini_options]\n[tool.black]"}, "python -m pytest", "black -q"),
        ({"manage.py": "", "pyproject.toml": "[tool.ruff.format]"}, "python manage.py test", "ruff format"),
        ({"manage.py": "", "requirements-dev.txt": "pytest-django"}, "python -m pytest", None),
    ],
)
def test_the_repository_gets_its_commands_and_without_a_key_no_jury(
    tmp_path, monkeypatch, files, tests, formatter
):
    monkeypatch.setattr("shutil.which", lambda name: f"/bin/{name}")
    _, settings = init(make_repo(tmp_path, files))
    assert (settings.batch.test_command, settings.batch.format_command) == (tests, formatter)
    assert not user_file().exists()


@pytest.mark.parametrize(
    ("files", "is_set", "is_mentioned"),
    [
        ({"manage.py": "", "requirements.txt": "django"}, True, True),
        ({"pyproject.toml": "[tool.poetry]\npackage-mode = false"}, True, True),
        ({"pyproject.toml": "[project]", "manage.py": "", "Dockerfile": "", "shop/wsgi.py": ""}, True, True),
        ({"pyproject.toml": "[project]", "Dockerfile": ""}, False, True),
        ({"setup.py": "setup()", "manage.py": "", "example/wsgi.py": ""}, False, False),
        ({"setup.py": "setup(classifiers=['Typing :: Typed'])", "Dockerfile": ""}, False, False),
    ],
)
def test_an_application_is_recognised(tmp_path, files, is_set, is_mentioned):
    output, settings = init(make_repo(tmp_path, files))
    assert (settings.analysis.application, "application = true" in output) == (is_set, is_mentioned)


def test_a_formatter_that_is_not_installed_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    _, settings = init(make_repo(tmp_path, {"pyproject.toml": "[tool.black]"}))
    assert settings.batch.format_command is None


@pytest.mark.parametrize("keys", [*([key] for key in PROVIDERS), [*PROVIDERS][:2], [*PROVIDERS]])
def test_the_roster_is_mixed_and_holds_no_key(tmp_path, monkeypatch, keys):
    for key in keys:
        monkeypatch.setenv(key, "very-secret")
    root = make_repo(tmp_path, {"a.py": ""})
    said, settings = init(root, "--jury")
    models = [seat.model for seat in settings.seats]
    assert len({seat.model.split("/")[0] for seat in settings.jurors}) == min(3, len(keys))
    assert len(set(models)) == len(models)
    assert all(model in said for model in models)
    assert "very-secret" not in said + user_file().read_text()
    assert "model =" not in (root / "sweeper.toml").read_text()
    notes = check_roster(settings)
    assert len(keys) < 3 or notes == []


def test_litellm_knows_each_suggested_model():
    prices = load_litellm().model_cost
    for model in (model for each in PROVIDERS.values() for model in (*each.jurors, each.judge) if model):
        assert (prices.get(model) or prices[model.partition("/")[2]])["supports_response_schema"]


def test_no_model_that_we_suggest_is_deprecated_in_the_pinned_map():
    root = Path(__file__).parents[2]
    pages = [root / "README.md", *root.glob("docs/*.md"), *root.glob("jobs/*"), *root.glob("infra/*.yaml")]
    text = "".join(page.read_text("utf-8") for page in pages if page.is_file())
    shown = set(re.findall(r'model = "([^"]+)"', text))
    assert len(shown) > 3
    suggested = {
        model for provider in PROVIDERS.values() for model in (*provider.jurors, provider.judge) if model
    }
    members = seat_roster(Settings(jurors=[{"model": model} for model in shown | suggested])).members
    assert [member.model for member in members if member.deprecation_date] == []


def test_files_that_exist_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    user_file().parent.mkdir(parents=True)
    user_file().write_text("# mine")
    root = make_repo(
        tmp_path, {"pyproject.toml": "[tool.sweeper]", ".github/workflows/sweeper.yml": "# ours"}
    )
    said, _ = init(root, "--workflow")
    assert [line.split()[0] for line in said.splitlines()[:3]] == ["Kept", "No", "Kept"]
    assert not (root / "sweeper.toml").exists()
    assert (user_file().read_text(), (root / ".github/workflows/sweeper.yml").read_text()) == (
        "# mine",
        "# ours",
    )


def test_the_workflow_is_the_nightly_job(tmp_path):
    root = make_repo(tmp_path, {"a.py": ""})
    init(root, "--workflow")
    job = Path(__file__).parents[2] / "jobs" / "github-actions.yml"
    assert (root / ".github/workflows/sweeper.yml").read_text() == job.read_text()
