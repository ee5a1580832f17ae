import pytest

from tests.onboarding.test_init import init
from tests.support.repos import make_repo

HOOKS = "repos:\n  - repo: local\n    hooks:\n      - id: ruff\n      - id: ruff-format\n"
WORKFLOW = """\
steps:
  - run: pip install mypy flake8
  - run: ruff check --fix .
  - run: ruff format .
  - run: uv run --no-sync ruff check app tests
  - run: |
      mypy --strict app
"""


@pytest.mark.parametrize(
    ("files", "missing", "commands"),
    [
        ({"requirements.txt": "mypy\n"}, "", ()),
        (
            {"pyproject.toml": "[tool.ruff.format]\r\n[tool.mypy]\r\n"},
            "",
            ("ruff check", "ruff format --check", "mypy ."),
        ),
        (
            {"setup.cfg": "[flake8]\n[mypy]\nfiles = app\n", "pyrightconfig.json": "{}"},
            "",
            ("flake8", "mypy", "pyright"),
        ),
        ({".github/workflows/ci.yml": WORKFLOW}, "", ("ruff check app tests", "mypy --strict app")),
        ({".pre-commit-config.yaml": HOOKS, "mypy.ini": ""}, "", ("mypy .", "pre-commit run --all-files")),
        ({".pre-commit-config.yaml": HOOKS}, "pre-commit", ("ruff check", "ruff format --check")),
        ({".flake8": "", ".venv/pyvenv.cfg": "", ".venv/bin/flake8": ""}, "flake8", (".venv/bin/flake8",)),
    ],
)
def test_init_finds_the_checks_that_are_installed(tmp_path, monkeypatch, files, missing, commands):
    monkeypatch.setattr("shutil.which", lambda name: None if name == missing else f"/bin/{name}")
    _, settings = init(make_repo(tmp_path, files))
    assert settings.batch.check_commands == commands
