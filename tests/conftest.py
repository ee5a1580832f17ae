"""Keeps tests away from the developer's settings, keys and network."""

import os
import re
import secrets
from contextlib import closing

import pytest

_PERSONAL = re.compile(
    r".*_(API_KEY|API_BASE|BASE_URL|TOKEN)|(GIT|GITHUB|GITEA|XDG|SWEEPER|RAY|AWS|AZURE|VERTEXAI|GOOGLE)_.*"
    r"|(NO|FORCE)_COLOR|(?i:(https?|all)_proxy)"
)
# Switches for opt-in tests are named SWEEPER_TEST_*.
for _name in [name for name in os.environ if _PERSONAL.fullmatch(name)]:
    if not _name.startswith("SWEEPER_TEST_"):
        del os.environ[_name]

# Ray and litellm read these when they are imported, which may be while tests are collected.
os.environ.update(
    GIT_CONFIG_NOSYSTEM="1",
    GIT_AUTHOR_NAME="Test",
    GIT_AUTHOR_EMAIL="test@example.com",
    GIT_COMMITTER_NAME="Test",
    GIT_COMMITTER_EMAIL="test@example.com",
    LITELLM_OFFLINE_MODE="true",
    LITELLM_MODE="PRODUCTION",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled",
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
    RAY_AUTH_TOKEN=secrets.token_hex(32),
)


def _use_new_home(patch, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    patch.setenv("HOME", str(home))
    patch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    patch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
    return home


@pytest.fixture(scope="session", autouse=True)
def _home_for_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        _use_new_home(patch, tmp_path_factory)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory):
    """An empty home folder for each test."""
    with pytest.MonkeyPatch.context() as patch:
        yield _use_new_home(patch, tmp_path_factory)


@pytest.fixture(scope="session")
def worker_pool():
    from tests.support.workers import WorkerPool

    with closing(WorkerPool()) as pool:
        yield pool


@pytest.fixture(scope="module", autouse=True)
def _warm_workers(request, worker_pool):
    """Commands share their worker processes, except in the tests of the engines themselves."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name != "engine":
            patch.setattr("sweeper.engine.local.Worker", worker_pool.lend)
        yield


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    from sweeper.store.database import open_writer

    path = tmp_path_factory.mktemp("empty") / "sweeper.duckdb"
    with open_writer(path, None):
        return path


@pytest.fixture(scope="module", autouse=True)
def _ready_schema(request, empty_database):
    """A new database starts as a copy of an empty one, except in the tests of the file and its schema."""
    from sweeper.store import database

    migrated_copy = database._migrated_copy
    with pytest.MonkeyPatch.context() as patch:
        if request.path.stem not in ("test_schema", "test_faults"):
            patch.setattr(
                database,
                "_migrated_copy",
                lambda path, copy: migrated_copy(path if path.exists() else empty_database, copy),
            )
        yield
