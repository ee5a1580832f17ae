"""The repository's own lint and type checks, as the gate of each branch."""

import random
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

from sweeper.batch.check_command import CheckCommand
from sweeper.batch.checkout import ScratchClone, scratch_folder
from sweeper.batch.complaints import complaints_in
from sweeper.config.batch import BatchSettings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.git import head_commit
from tests.support.batches import branches, changed, module, query, shop, statuses, sweeper
from tests.support.forges import on
from tests.support.repos import make_repo, run_git

RUFF = Path(sys.executable).with_name("ruff")
RED = "import os\n\n\ndef old():\n    return 1\n\n\ndef f():\n    return missing\n"


@pytest.fixture
def check_with(tmp_path):
    with ExitStack() as stack:

        def make(command, files, **settings):
            root = make_repo(tmp_path, files)
            checkout = ScratchClone(root, head_commit(root), stack.enter_context(scratch_folder()))
            return CheckCommand(command, checkout, BatchSettings(**settings), Progress())

        yield make


@pytest.mark.parametrize("style", ["full", "concise", "grouped", "pylint", "github", "concise --exit-zero"])
def test_a_red_project_is_held_only_to_new_complaints(check_with, style):
    check = check_with(f"{RUFF} check --select F --output-format {style}", {"my app/a.py": RED})
    assert not check.try_on_head()
    shifted = RED.replace("def old():\n    return 1\n\n\n", "")
    assert check.broken_by({"my app/a.py": shifted.encode()}) is None
    assert check.broken_by({"my app/a.py": None}) is None
    assert "`other`" in check.broken_by({"my app/a.py": shifted.replace("missing", "other").encode()})
    assert "`missing`" in check.broken_by({"my app/a.py": f"{RED}print(missing)\n".encode()})
    assert "new.py" in check.broken_by({"new.py": b"import os\n"})


def test_complaints_do_not_depend_on_line_numbers():
    forms = [
        'a.py:{}: error: Name "f" already defined on line {}  [no-redef]',
        "./a.py:{}:{}: F401 'os' imported but unused",
        '  a.py:{}:{} - error: "x" is not defined (reportUndefinedVariable)',
        "a.py({},{}): warning W1",
    ]
    rng = random.Random(1)

    def output():
        lines = [form.format(rng.randrange(999), rng.randrange(99)) for form in rng.sample(forms, 4)]
        return "\n".join([*lines, "a.py:3: note: See the manual", f"Found {rng.randrange(9)} errors"])

    first = Counter(complaints_in(output(), {"a.py"}))
    assert len(first) == 4
    assert all(Counter(complaints_in(output(), {"a.py"})) == first for _ in range(20))


@pytest.mark.parametrize(
    "command",
    [
        "no-such-linter .",
        "no-such-linter . | cat",
        "false",
        f"{sys.executable} -m no_such_linter a.py",
        f"{sys.executable} a.py",
        f"{RUFF} check --config a.py",
        "echo a.py:1: bad; kill -9 $$",
        "echo 'a.py:1: error: Duplicate module'; echo '(errors prevented further checking)'; exit 2",
        "echo 'setup.cfg:1: error: No such plugin'; exit 2",
    ],
)
def test_a_command_that_is_missing_or_crashes_judges_nothing(check_with, command):
    with pytest.raises(SweeperError, match="cannot judge a patch"):
        check_with(command, {"a.py": "1 / 0\n", "setup.cfg": ""}).broken_by({"a.py": b""})


def test_a_crash_on_a_patch_does_not_pass_for_fewer_complaints(check_with):
    check = check_with("grep -Hn TODO a.py && exit 1; exit 1", {"a.py": "# TODO\n"})
    assert "without a complaint" in check.broken_by({"a.py": b""})


def test_no_patch_is_blamed_for_a_tool_that_stops_working(check_with, tmp_path):
    with pytest.raises(SweeperError, match="cannot judge a patch"):
        check_with(f"mkdir {tmp_path}/once", {"a.py": ""}).broken_by({"a.py": b"\n"})


def test_what_a_fixer_rewrites_is_a_complaint_even_in_a_file_that_it_always_rewrites(check_with):
    check = check_with(f"git ls-files -z | xargs -0 {RUFF} format -q", {"a.py": "x=1\ny = 2\n"})
    assert check.broken_by({"a.py": b"x=1\n"}) is None
    assert "it rewrites a.py" in check.broken_by({"a.py": b"x=1\ny=3\n"})
    assert "it rewrites new.py" in check.broken_by({"new.py": b"z=1\n"})


def test_the_culprit_is_left_out_with_its_reason(tmp_path):
    root = shop(tmp_path)
    sweeper("sweep", root)
    needs_till = "grep -q _old_till shop/till.py || { echo 'shop/till.py:1: X1 it is needed'; exit 1; }"
    output = sweeper("batch", root, "--check-command", "true", "--check-command", needs_till)
    assert "from --check-command, is: true" in output and "Check: `true` passes." in output
    [name] = branches(root)
    assert changed(root, name) == ["shop/cart.py", "shop/stock.py"]
    assert statuses(root) == {"cart": "ready", "stock": "ready", "till": "open"}
    [(cause, detail)] = query(root, "SELECT cause, detail FROM batch_omissions")
    assert cause == "check-command" and detail.endswith("new complaint: shop/till.py:1: X1 it is needed")
    assert run_git(root, "status", "--porcelain") == ""
    assert "empty command" in sweeper("batch", root, "--check-command", " ", code=1)


def test_a_patch_that_fails_only_with_another_waits(tmp_path):
    root = shop(
        tmp_path, ["cart", "till"], **{"sweeper.toml": "batch.check_commands = ['grep -rq items shop']"}
    )
    sweeper("sweep", root)
    assert f"The check command, from {root}/sweeper.toml, is: grep" in sweeper("batch", root)
    assert query(root, "SELECT cause FROM batch_omissions") == [("overlap",)]
    assert set(statuses(root).values()) == {"ready"}


@on("github")
def test_each_pull_request_and_the_database_say_only_what_ran_on_it(project, start):
    files = {"shop/__init__.py": "", "shop/cart.py": module("cart") + "\n\nprint(cart())\n"}
    root = start(["cart", "till"], "max_proposals = 1", **files)
    tests = f"DB_PIN=hunter2 {sys.executable} -m shop.cart"
    sweeper("batch", root, "--open-prs", "--test-command", tests, "--check-command", "true")
    cart, till = (pull["body"] for pull in project.pulls())
    assert "shows nothing" in till and "shows nothing" not in cart
    assert "-m shop.cart`" in cart and "hunter2" not in cart and "**Check:** `true` passes." in cart
    tested = "SELECT home FROM diff_checks JOIN proposals ON id = proposal_id WHERE stage = 'tests'"
    assert query(root, tested) == [("shop/cart.py",)]
    sweeper("batch", root, "--open-prs")
    assert "**Lint and type checks:** none ran" in project.pulls()[0]["body"]
