"""Pieces of debt to move about, and the command line to look at them."""

from typer.testing import CliRunner

from sweeper.cli import app

OS = "import os\n"
SIZE = """
def folder_size(path):
    total = 0
    for name in os.listdir(path):
        item = os.path.join(path, name)
        if os.path.isfile(item):
            total += os.path.getsize(item)
        elif os.path.isdir(item):
            total += len(os.listdir(item))
        else:
            raise ValueError(f"cannot measure {item}")
    return round(total / 1024, 1)
"""
DEAD = """
def _old_rounding(value):
    shifted = value * 100
    if shifted < 0:
        return -int(0.5 - shifted) / 100
    return int(shifted + 0.5) / 100
"""


def copy(name):
    return SIZE.replace("folder_size", name)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
