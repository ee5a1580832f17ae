import pytest

from sweeper.batch import refs
from sweeper.batch.checkout import ScratchClone, scratch_folder
from sweeper.batch.commits import CommitWriter
from sweeper.config.analysis import PathSettings
from sweeper.repo.git import git, head_commit
from tests.support.repos import commit_all, make_repo, run_git, write_files


def snapshot_of_head(root):
    with scratch_folder() as scratch:
        return ScratchClone(root, head_commit(root), scratch).snapshot(PathSettings())


def drop_first_line(root, path):
    snapshot = snapshot_of_head(root)
    writer = CommitWriter(snapshot, head_commit(root))
    assert writer.can_edit(path)
    return writer.write([[("Drop\n", {path: snapshot.files[path].content.partition(b"\n")[2]})]])[0]


def test_modes_and_odd_names_survive_and_no_ref_moves(tmp_path):
    path = 'bin/a "b" \\é.py'
    root = make_repo(tmp_path, {path: "a\nb\n"}, commit=False)
    (root / path).chmod(0o755)
    commit_all(root)
    tip = drop_first_line(root, path)
    assert run_git(root, "diff", "--raw", "HEAD", tip).startswith(":100755 100755")
    assert git(root, "show", f"{tip}:{path}") == b"b\n"
    assert run_git(root, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert run_git(root, "log", "-1", "--format=%an %ae %ce", tip) == "Test test@example.com test@example.com"
    assert refs.is_ours(root, tip) and not refs.is_ours(root, "HEAD")


def test_it_works_without_an_identity(tmp_path, monkeypatch):
    root = make_repo(tmp_path, {"a.py": "a\nb\n"})
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.delenv(f"GIT_{name}")
    assert run_git(root, "log", "-1", "--format=%an", drop_first_line(root, "a.py")) == "Sweeper"


@pytest.mark.parametrize("dirty", [False, True])
@pytest.mark.parametrize(
    ("stored", "config", "attributes"),
    [
        (b"a\nb\nc\n", {"core.autocrlf": "true"}, ""),
        (b"a\r\nb\r\nc\r\n", {"core.autocrlf": "true"}, ""),
        (b"a\r\nb\nc\r\n", {}, ""),
        (b"a\nb\nc\n", {}, "*.py text eol=crlf\n"),
        (
            b"a\nb\nc\n",
            {"filter.up.smudge": "tr a-z A-Z", "filter.up.clean": "tr A-Z a-z"},
            "*.py filter=up\n",
        ),
    ],
)
def test_only_the_edited_line_changes_under_any_conversion(tmp_path, stored, config, attributes, dirty):
    root = make_repo(tmp_path, {"a.py": stored})
    for key, value in config.items():
        run_git(root, "config", key, value)
    write_files(root, {".gitattributes": attributes, "a.py": None})
    run_git(root, "checkout", "a.py")
    commit_all(root)
    if dirty:
        write_files(root, {"a.py": "unsaved work\n"})
    assert (
        git(root, "cat-file", "blob", f"{drop_first_line(root, 'a.py')}:a.py") == stored.partition(b"\n")[2]
    )


def test_a_change_that_status_hides_is_not_taken_for_head(tmp_path):
    root = make_repo(tmp_path, {"a.py": "a\n"})
    run_git(root, "update-index", "--assume-unchanged", "a.py")
    write_files(root, {"a.py": "local\n"})
    assert snapshot_of_head(root).files["a.py"].content == b"a\n"


def test_head_is_read_from_a_shallow_clone_and_a_linked_worktree(tmp_path):
    origin = make_repo(tmp_path, {"a.py": "a\n"})
    commit_all(origin)
    run_git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "shallow")
    run_git(origin, "worktree", "add", "-q", "--detach", tmp_path / "linked")
    for root in (tmp_path / "shallow", tmp_path / "linked"):
        write_files(root, {"a.py": "edited\n", "new.py": ""})
        assert {path: file.content for path, file in snapshot_of_head(root).files.items()} == {"a.py": b"a\n"}
        assert run_git(root, "status", "--porcelain").split() == ["M", "a.py", "??", "new.py"]
