import io

import pytest

from sweeper.config.analysis import PathSettings
from sweeper.council.diffs import read_diff
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from tests.support.repos import make_repo, run_git, write_files

HIDDEN = [".env", "deploy/café key.pem", "inner/private/plan.py", "inner/private/two words.py"]


def read(root, content):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return read_diff(stream, root, PathSettings(exclude=("/inner/private/",)), Progress())


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = make_repo(tmp_path, dict.fromkeys(HIDDEN, "before = 'hush'\n") | {"inner/open.py": "a = 1\n"})
    write_files(root, dict.fromkeys(HIDDEN, "after = 'hush'\n") | {"inner/open.py": "a = 'né'\n"})
    monkeypatch.chdir(root)
    return root


@pytest.mark.parametrize(
    "options",
    [
        ["diff"],
        ["diff", "--no-prefix"],
        ["diff", "--color=always"],
        ["diff", "-R", "-U0"],
        ["diff", "--stat", "-p"],
        ["-c", "diff.mnemonicPrefix=true", "diff"],
        ["-c", "core.quotePath=false", "diff"],
    ],
)
def test_secret_and_excluded_files_are_left_out_however_git_writes_them(root, options):
    text = read(root, run_git(root, *options))
    assert "a = 'né'" in text
    assert "hush" not in text


def test_paths_relative_to_a_folder_are_understood(root, monkeypatch):
    monkeypatch.chdir(root / "inner")
    assert "hush" not in read(root, run_git(root / "inner", "diff", "--relative"))


def test_a_file_renamed_out_of_hiding_stays_hidden(root):
    lines = "".join(f"hush_{number} = 1\n" for number in range(20))
    write_files(root, {".env": lines})
    run_git(root, "commit", "-qam", "Grow")
    write_files(root, {".env": None, "moved.cfg": lines + "more = 2\n"})
    run_git(root, "add", "-A")
    with pytest.raises(SweeperError, match="secret or excluded"):
        read(root, run_git(root, "diff", "--cached", "-M"))


def test_a_plain_unified_diff_is_split_by_file(root):
    diff = "".join(
        f"--- old/{path}\t2024-01-01\n+++ new/{path}\t2024-01-02\n@@ -1 +1 @@\n-a\n+{word}\n"
        for path, word in [("one.py", "shown"), (".env", "hush"), ("app.ini", "password = opensesame")]
    )
    text = read(root, diff)
    assert "+shown" in text
    assert "hush" not in text
    assert "+password = <masked>" in text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_diff_saved_on_windows_reads_the_same(root, encoding):
    diff = run_git(root, "diff")
    assert read(root, diff.replace("\n", "\r\n").encode(encoding)) == read(root, diff)
