import os

import msgspec
import pytest

from sweeper.config.analysis import PathSettings
from sweeper.errors import SweeperError
from sweeper.repo.root import find_root
from sweeper.repo.snapshot import MAX_PYTHON_BYTES, OUTPUT_MARK, take_snapshot
from tests.support.repos import commit_all, make_repo, run_git, write_files


def snap(path, **settings):
    return take_snapshot(path, PathSettings(**settings))


def test_lists_what_git_would(tmp_path):
    root = make_repo(tmp_path, {"a.py": "", "gone.py": "", ".gitignore": "ignored.py\n", "logo.png": "x"})
    write_files(root, {"gone.py": None, "new.py": "", "ignored.py": "", "app.toml": "", "tool": b"\x7fELF\0"})
    snapshot = snap(root)
    assert list(snapshot.files) == ["a.py", "app.toml", "new.py"]
    assert snapshot.head == run_git(root, "rev-parse", "HEAD")


@pytest.mark.parametrize("is_git", [True, False])
def test_environments_and_our_own_output_are_left_out(tmp_path, is_git):
    root = make_repo(tmp_path, {}, commit=False) if is_git else tmp_path
    left_out = ["env/pyvenv.cfg", "env/lib/x.py", "node_modules/x.py", ".tox/x.py"]
    write_files(
        root, {"a.py": "", "sweeper-report.html": f"<!-- {OUTPUT_MARK} -->", **dict.fromkeys(left_out, "")}
    )
    snapshot = snap(root)
    assert (list(snapshot.files), snapshot.head) == (["a.py"], None)


@pytest.mark.parametrize("is_git", [True, False])
def test_links_and_pipes_are_never_opened(tmp_path, is_git):
    write_files(tmp_path, {"outside/secret.py": "KEY = 1\n"})
    root = make_repo(tmp_path, {"a.py": "", "was_folder/secret.py": "", "pipe.py": ""})
    if not is_git:
        (root / ".git").rename(tmp_path / "git")
    write_files(root, {"was_folder/secret.py": None, "pipe.py": None})
    (root / "was_folder").rmdir()
    (root / "was_folder").symlink_to(tmp_path / "outside")
    (root / "link.py").symlink_to(tmp_path / "outside/secret.py")
    (root / "loop.py").symlink_to("loop.py")
    (root / "again").symlink_to(".")
    os.mkfifo(root / "pipe.py")
    assert list(snap(root).files) == ["a.py"]


def test_a_subfolder_is_a_scope_within_the_whole(tmp_path):
    root = make_repo(tmp_path, {"app/a.py": "", "apple/b.py": ""})
    snapshot = snap(root / "app")
    assert (snapshot.root, snapshot.scope) == (root, "app")
    assert [snapshot.in_scope(path) for path in snapshot.files] == [True, False]
    assert snap(root / "app/a.py").scope == "app/a.py"


def test_an_ignored_folder_is_a_project_of_its_own(tmp_path):
    root = make_repo(tmp_path, {".gitignore": "downloads/\n", "a.py": "", "downloads/lib/b.py": ""})
    assert find_root(root / "downloads/lib") == root / "downloads/lib"
    assert list(snap(root / "downloads/lib").files) == ["b.py"]


def test_files_that_must_not_be_parsed_are_still_read(tmp_path):
    files = {"big.py": "#" * (MAX_PYTHON_BYTES + 1), "binary.py": b"\0\1", "full.py": "#" * MAX_PYTHON_BYTES}
    snapshot = snap(make_repo(tmp_path, files, commit=False))
    reasons = {file.path: file.reason.partition(":")[0] for file in snapshot.skipped}
    assert reasons == {"big.py": "too large", "binary.py": "binary"}
    assert list(snapshot.files) == list(files)


def test_a_name_that_is_not_utf8_is_escaped_and_never_edited(tmp_path):
    snapshot = snap(make_repo(tmp_path, {os.fsdecode(b"caf\xe9.py"): "", "café \n'.py": ""}))
    roles = {path: file.role for path, file in snapshot.files.items()}
    assert roles == {"caf\\xe9.py": "protected", "café \n'.py": "production"}
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(roles)) == roles


def test_a_sparse_checkout_still_knows_the_rest(tmp_path):
    root = make_repo(tmp_path, {"lib/a.py": "", "app/b.py": "import lib.a\n", "app/c.py": "c = 1"})
    run_git(root, "sparse-checkout", "set", "lib")
    assert not (root / "app").exists()
    files = snap(root).files
    assert [file.content for file in files.values()] == [b"import lib.a\n", b"c = 1", b""]
    assert [file.role for file in files.values()] == ["excluded", "excluded", "production"]


def test_an_unreadable_file_is_skipped_and_its_committed_words_still_count(tmp_path, monkeypatch):
    root, real_open = make_repo(tmp_path, {"a.py": "", "locked.py": "import a\n"}), os.open

    # Permissions do not stop root, who runs these tests in containers.
    def refuse(path, *args, **more):
        if str(path).endswith("locked.py"):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *args, **more)

    monkeypatch.setattr(os, "open", refuse)
    snapshot = snap(root)
    assert [(file.path, file.reason) for file in snapshot.skipped] == [
        ("locked.py", "cannot be read: Permission denied")
    ]
    assert snapshot.text("locked.py") == "import a\n"


def test_digest_follows_content_names_roles_and_scope_only(tmp_path):
    root = make_repo(tmp_path, {"app/a.py": "x = 1\n"})
    first = snap(root).digest
    commit_all(root)
    assert snap(root).digest == first
    digests = {first, snap(root / "app").digest, snap(root, protected=("a.py",)).digest}
    for change in ({"app/a.py": "x = 2\n"}, {"app/a.py": None, "app/b.py": "x = 2\n"}):
        write_files(root, change)
        digests.add(snap(root).digest)
    assert len(digests) == 5


def test_text_is_decoded_as_python_would_and_never_fails(tmp_path):
    files = {"a.py": b"# coding: latin-1\r\n\xe9\r\n", "b.py": b"\xef\xbb\xbfx\r", "c.md": b"\xff\r\n"}
    snapshot = snap(make_repo(tmp_path, files))
    assert [snapshot.text(path) for path in files] == ["# coding: latin-1\né\n", "x\n", "\ufffd\n"]


def test_bad_paths(tmp_path):
    root = make_repo(tmp_path, {"a.py": "", "docs/index.md": ""})
    with pytest.raises(SweeperError, match="does not exist"):
        snap(root / "nope")
    with pytest.raises(SweeperError, match="no Python files"):
        snap(root / "docs")


def test_started_from_another_repositorys_hook(tmp_path, monkeypatch):
    root, other = make_repo(tmp_path, {"a.py": ""}), make_repo(tmp_path, {"b.py": ""}, name="other")
    head = run_git(root, "rev-parse", "HEAD")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    assert snap(root).head == head
