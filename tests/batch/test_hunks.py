import random
from itertools import permutations

from sweeper.batch.formatter import keep_on_changed_lines
from sweeper.batch.hunks import merge_versions
from tests.support.repos import commit_all, make_repo, run_git, write_files


def test_neighbouring_lines_do_not_merge_but_separated_ones_do(tmp_path):
    base = b"a\nb\nc\nd\n"
    assert merge_versions(base, [b"b\nc\nd\n", b"a\nc\nd\n"], tmp_path) is None
    assert merge_versions(base, [b"b\nc\nd\n", b"a\nb\nd\n"], tmp_path) == b"b\nd\n"


def test_deleting_twins_is_refused_since_git_would_see_one_deletion(tmp_path):
    twin = b"x = 1\ny = 2\n\n"
    assert merge_versions(twin * 3, [twin * 2, twin * 2], tmp_path) is None


def test_what_is_accepted_merges_with_git_in_every_order(tmp_path):
    chance = random.Random(4)

    def function(name):
        return (
            f"def f{name}():\n"
            + "".join(chance.choices(["    a()\n", "    b()\n", "\n"], k=3))
            + "    end()\n\n\n"
        )

    def edited(functions):
        at = chance.randrange(len(functions))
        new = [function(chance.random()) for _ in range(chance.randrange(2))]
        return "".join(functions[:at] + new + functions[at + (not new or chance.randrange(2)) :]).encode()

    accepted = {}
    for number in range(150):
        functions = [function(name) for name in range(10)]
        base, versions = "".join(functions).encode(), [edited(functions) for _ in range(3)]
        if merged := merge_versions(base, versions, tmp_path):
            accepted[f"{number}.py"] = (base, versions, merged)
    assert 20 < len(accepted) < 140

    root = make_repo(tmp_path, {path: case[0] for path, case in accepted.items()})
    tips = []
    for side in range(3):
        run_git(root, "checkout", "-q", "--detach", "main")
        write_files(root, {path: case[1][side] for path, case in accepted.items()})
        tips.append(commit_all(root))
    for order in permutations(tips):
        run_git(root, "checkout", "-q", "--detach", "main")
        for tip in order:
            run_git(root, "merge", "-q", "--no-edit", tip)
        assert all((root / path).read_bytes() == case[2] for path, case in accepted.items())


def test_formatting_reaches_only_the_lines_that_a_patch_wrote():
    before = b"a = 'old'\r\nb = 1\r\nc = 'old'\r\n"
    patched = b"a = 'old'\r\nb = 'new'\r\nc = 'old'\r\n"
    formatted = b'a = "old"\nb = "new"\nc = "old"\n'
    assert keep_on_changed_lines(before, patched, formatted) == patched.replace(b"'new'", b'"new"')


def test_formatting_mends_blank_lines_only_where_code_was_deleted():
    before = b"import os\n\n\nx = 1\n\n\ny = 2\nz = 3\n\n\n\n\nw = 4\n"
    patched = before.replace(b"x = 1\n", b"")
    formatted = b"import os\n\n\ny = 2\nz = 3\n\n\nw = 4\n"
    assert (
        keep_on_changed_lines(before, patched, formatted) == b"import os\n\n\ny = 2\nz = 3\n\n\n\n\nw = 4\n"
    )


def test_formatting_that_changes_the_program_is_dropped():
    assert keep_on_changed_lines(b"x = 0\n", b"x = 1\n", b"x = 2\n") == b"x = 1\n"
