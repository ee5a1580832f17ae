"""A sweep finds a use in any file of the checkout, and doubts a removal where it cannot look."""

import json

import pytest

from tests.support.batches import query, sweeper
from tests.support.repos import commit_all, make_repo, run_git, write_files

JOBS = {
    "app/__init__.py": "",
    "app/jobs.py": "def _rotate():\n    return 'rotated'\n\n\ndef run():\n    return 1\n",
    ".gitignore": "local_settings.py\n*.local\nbuild/\n.venv/\nnode_modules/\n*.egg-info/\n",
}
IMPORT = "from app.jobs import _rotate\n\nHOOK = _rotate\n"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 48213\n"
MEBIBYTE = 1 << 20


def doubts_after_sweep(root):
    """The doubts about removing `_rotate`, as one text. It is ready exactly if there are none."""
    sweeper("sweep", root)
    [(status, doubts)] = query(root, "SELECT status, doubts FROM proposals WHERE kind = 'dead-code'")
    assert (status == "ready") == (not doubts)
    return "\n".join(doubts)


# For each private function, the one file that uses it, that file's content, and the line of the use.
USES = {
    "_in_ignored_python": ("local_settings.py", "from app.jobs import _in_ignored_python\n", 1),
    "_in_ignored_text": ("cron.local", "# Nightly.\ncall _in_ignored_text\n", 2),
    "_in_large_json": (
        "flows.json",
        json.dumps([*["a step"] * 250_000, "_in_large_json"], indent=0),
        250_002,
    ),
    "_in_our_namesake": ("sweeper-hooks.yaml", "nightly: _in_our_namesake\n", 1),
    "_in_dotted_script": (
        "bin/migrate-1.2",
        "#!/usr/bin/python3\nfrom app.jobs import _in_dotted_script\n",
        2,
    ),
    "_in_utf16": ("tasks.xml", '<tasks>\r\n<task call="_in_utf16"/>\r\n'.encode("utf-16"), 2),
    "_without_bom": ("tasks.ps1", "\ncall _without_bom\n".encode("utf-16-be"), 2),
    "_in_utf32": ("tasks.dat", "\ncall _in_utf32\n".encode("utf-32"), 2),
    "_in_latin1": ("tâches.plan", "répéter\n«_in_latin1»\n".encode("latin-1"), 2),
    "_in_odd_suffix": ("window.glade", '<signal handler="_in_odd_suffix"/>\n', 1),
    "_in_tracked_build": ("tools/dist/steps.xyz", "_in_tracked_build\n", 1),
    "_across_chunks": ("steps.xyz", "\n" * (MEBIBYTE - 3) + "_across_chunks\n", MEBIBYTE - 2),
    "_across_wide_chunks": (
        "wide.xyz",
        ("\n" * (MEBIBYTE // 2 - 3) + "_across_wide_chunks\n").encode("utf-16-le"),
        MEBIBYTE // 2 - 2,
    ),
}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """The titles of a sweep's ready removals, and what `verify` says of removing every private function."""
    functions = "".join(f"\n\ndef {name}():\n    return {name[1:]!r} * 2\n" for name in USES)
    users = {path: content for path, content, _ in USES.values()}
    files = JOBS | users | {"app/jobs.py": JOBS["app/jobs.py"] + functions}
    root = make_repo(tmp_path_factory.mktemp("uses"), files)
    sweeper("sweep", root)
    ready = query(root, "SELECT title FROM proposals WHERE kind = 'dead-code' AND status = 'ready'")
    write_files(root, {"app/jobs.py": "def run():\n    return 1\n"})
    doubts = json.loads(sweeper("verify", root, "--format", "json", code=3))["doubts"]
    return [title for (title,) in ready], doubts


def test_only_the_function_that_no_file_uses_is_ready(swept):
    [title], doubts = swept
    assert "_rotate" in title
    assert not any("_rotate" in doubt["text"] for doubt in doubts)


@pytest.mark.parametrize("name", USES)
def test_a_use_is_found_with_its_line(name, swept):
    # Where the analyzer sees a use too, the sweep proposes nothing, so this asks the verifier itself.
    path, _, line = USES[name]
    assert (path, line) in [(doubt["path"], doubt["line"]) for doubt in swept[1] if name in doubt["text"]]


def test_an_unfetched_lfs_file_is_a_doubt_until_it_is_fetched(tmp_path):
    root = make_repo(tmp_path, JOBS | {"report.ipynb": LFS_POINTER})
    doubts = doubts_after_sweep(root)
    assert "report.ipynb" in doubts and "LFS" in doubts
    write_files(root, {"report.ipynb": '{"cells": []}'})
    assert doubts_after_sweep(root) == ""


def test_a_submodule_is_searched_or_else_doubted(tmp_path):
    plugins = make_repo(tmp_path, {"hooks.py": IMPORT}, name="plugins")
    root = make_repo(tmp_path, JOBS)
    run_git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", plugins, "plugins")
    commit_all(root)
    assert "plugins/hooks.py:" in doubts_after_sweep(root)

    write_files(root, {"plugins/hooks.py": "HOOK = None\n"})
    assert doubts_after_sweep(root) == ""

    run_git(root, "submodule", "deinit", "-q", "--force", "plugins")
    doubts = doubts_after_sweep(root)
    assert "plugins" in doubts and "submodule" in doubts


def test_a_file_left_out_of_a_sparse_checkout_is_a_doubt(tmp_path):
    root = make_repo(tmp_path, JOBS | {"ops/steps.xyz": "_rotate\n"})
    run_git(root, "sparse-checkout", "set", "app")
    assert not (root / "ops").exists()
    assert "ops/steps.xyz" in doubts_after_sweep(root)


def test_environments_build_output_pictures_and_changelogs_do_not_count(tmp_path):
    others = {
        ".venv/pyvenv.cfg": "home = /usr/bin\n",
        ".venv/lib/python3.11/site-packages/old/hooks.py": IMPORT,
        "node_modules/spin/index.js": "this._rotate()\n",
        "build/lib/app/hooks.py": IMPORT,
        "app.egg-info/entry_points.txt": "rotate = app.jobs:_rotate\n",
        "CHANGELOG.md": "- `_rotate` is no longer called.\n",
        "docs/release-notes/1.2.rst": "``_rotate`` is faster.\n",
        "logo.png": b"\x89PNG _rotate ",
        "unfetched.png": LFS_POINTER,
    }
    assert doubts_after_sweep(make_repo(tmp_path, JOBS | others)) == ""


def test_sweepers_own_output_does_not_count(tmp_path, monkeypatch):
    monkeypatch.chdir(root := make_repo(tmp_path, JOBS))
    database = ("--db", "nightly.db")
    sweeper("sweep", *database)
    sweeper("report", *database, "--output", "debt.html")
    for kind in ("csv", "json", "sarif", "markdown", "parquet"):
        sweeper("export", kind, *database, "--output", f"debt.{kind}")
    assert b"_rotate" in (root / "debt.json").read_bytes()

    def removal():
        sql = "SELECT id, doubts FROM proposals WHERE kind = 'dead-code'"
        [row] = json.loads(sweeper("sql", *database, "--format", "json", sql))
        return row

    sweeper("approve", removal()["id"], *database)
    write_files(root, {"app/other.py": "LIMIT = 3\n"})
    sweeper("sweep", *database)
    assert removal()["doubts"] == []


@pytest.mark.parametrize(
    ("path", "use", "padding"),
    [("local_settings.py", IMPORT, 0), ("flows.local", "_rotate\n", 2_100_000)],
    ids=["small", "large"],
)
def test_a_change_to_only_an_ignored_file_changes_the_next_sweep(path, use, padding, tmp_path):
    # Both versions have the same size.
    root = make_repo(tmp_path, JOBS | {path: "\n" * padding + use.replace("_rotate", "_revert")})
    assert doubts_after_sweep(root) == ""
    write_files(root, {path: "\n" * padding + use})
    assert path in doubts_after_sweep(root)
