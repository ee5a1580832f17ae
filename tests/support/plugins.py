"""A plug-in, installed as pip would, and commands that see it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.repos import write_files


class Plugin:
    """Commands run in `folder/repo`."""

    def __init__(self, folder, files, entry_points):
        self._folder = folder
        listing = "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in entry_points.items()
        )
        metadata = {
            "plugin-1.dist-info/METADATA": "Name: plugin\nVersion: 1\n",
            "plugin-1.dist-info/entry_points.txt": listing,
        }
        write_files(folder / "site", files | metadata)

    def run(self, program, *arguments):
        return subprocess.run(
            [Path(sys.executable).with_name(program), *arguments],
            cwd=self._folder / "repo",
            env=os.environ | {"PYTHONPATH": str(self._folder / "site"), "PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
            text=True,
        )

    def sweeper(self, *arguments):
        return self.run("sweeper", *arguments)

    def rows(self, query):
        return json.loads(self.sweeper("sql", "--format", "json", query).stdout)
