import shutil

import pytest

from tests.support.batches import sweeper
from tests.support.repos import make_repo
from tests.support.shops import FILES


@pytest.fixture(scope="session")
def swept_shop(tmp_path_factory):
    root = make_repo(tmp_path_factory.mktemp("shop"), FILES)
    sweeper("sweep", root)
    return root


@pytest.fixture
def root(swept_shop, tmp_path, monkeypatch):
    """A swept repository that is also the working directory."""
    copy = shutil.copytree(swept_shop, tmp_path / "repo")
    monkeypatch.chdir(copy)
    return copy
