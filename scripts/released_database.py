"""Store a repository as release 0.3.0 left it: python -m scripts.released_database PATH/TO/ITS/sweeper

Every later release must open its database and decisions file whole. The jury is the tests' scripted one.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import duckdb

from tests.council.test_implementer import GOOD, TAGS, script_of
from tests.support.jurors import holdings, role_of
from tests.support.model_server import ModelServer, Request
from tests.support.repos import make_repo, run_git

DATA = Path(__file__).parents[1] / "tests" / "store" / "data"
NAMES = ("upheld", "rework", "bug", "approved", "dismissed", "family")


def scripted_jury(request: Request) -> object:
    for outcome in ("rework", "bug"):
        if f"_{outcome}_code" in request.text and role_of(request) == "judge":
            return holdings(request, outcome)
    return script_of(GOOD)(request)


def main(release: str) -> None:
    files = {f"app/{name}.py": f"SIZE = 1\n\n\ndef _{name}_code():\n    return {name!r}\n" for name in NAMES}
    imports = f"from app import {', '.join(sorted(NAMES))}\nfrom app.tags import merge\n"
    sizes = ", ".join(f"{name}.SIZE" for name in NAMES)
    files |= {
        "app/__init__.py": "",
        "app/tags.py": TAGS,
        "main.py": f"{imports}\nprint(merge([], []), {sizes})\n",
    }
    with tempfile.TemporaryDirectory() as folder, ModelServer(scripted_jury) as server:
        root = make_repo(folder, files, commit=False)
        run_git(root, "config", "user.name", "Test")
        config = Path(folder, "jury.toml")
        seats = {"alpha": "[[jurors]]", "beta": "[[jurors]]", "judge": "[judge]", "writer": "[implementer]"}
        lines = ["[jury]", "docket_size = 1"]
        for name, heading in seats.items():
            lines += [heading, *(f'{key} = "{value}"' for key, value in server.seat("openai", name).items())]
        config.write_text("\n".join(lines))

        def sweeper(*words: str) -> bytes:
            environment = {
                "PATH": os.environ["PATH"],
                "HOME": folder,
                "LITELLM_OFFLINE_MODE": "true",
                "LITELLM_MODE": "PRODUCTION",
            }
            return subprocess.check_output([release, *words], cwd=root, env=environment)

        sweeper("sweep", "--config", str(config))
        ids = {row["home"]: row["id"] for row in json.loads(sweeper("backlog", "--format", "json"))}
        sweeper("approve", ids["app/approved.py"])
        sweeper("dismiss", ids["app/dismissed.py"], "--reason", "Kept on purpose")
        sweeper("dismiss", "--path", "app/family.py", "--reason", "Frozen")

        with duckdb.connect(root / ".sweeper/sweeper.duckdb", read_only=True) as db:
            tables = db.execute("SELECT table_name FROM duckdb_tables() WHERE table_name != 'migrations'")
            counts = {name: len(db.execute(f"FROM {name}").fetchall()) for (name,) in tables.fetchall()}
        (DATA / "release-0.3.0.json").write_text(json.dumps(counts, indent=2, sort_keys=True) + "\n")
        with tarfile.open(DATA / "release-0.3.0.tar.xz", "w:xz") as archive:
            for name in (*files, ".sweeper/sweeper.duckdb", ".sweeper-decisions/decisions.jsonl"):
                archive.add(root / name, name)


if __name__ == "__main__":
    main(sys.argv[1])
