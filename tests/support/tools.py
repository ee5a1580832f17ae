"""Outside programs that some tests drive."""

import os
import shutil

import pytest


def require_tool(name):
    """The program's path."""
    return shutil.which(name) or cannot_run(f"{name} is not on PATH; `.ci/run` installs it")


def cannot_run(reason):
    """Skips the test, except in CI, which must run them all."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
