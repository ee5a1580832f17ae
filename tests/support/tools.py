"""Outside programs that some tests drive."""

import os
import shutil

import pytest


def require_tool(name):
    """The program's path. Without it the test is skipped, except in CI, which must install it."""
    if path := shutil.which(name):
        return path
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not on PATH, and CI must run this test")
    pytest.skip(f"{name} is not on PATH; `.ci/run` installs it")
