import subprocess
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest

from sweeper.batch.checkout import ScratchClone, scratch_folder
from sweeper.batch.shell import command_environment, run_shell
from sweeper.batch.suite import Suite
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.git import head_commit
from sweeper_analyzers.candidates import Site
from tests.support.gitea import wait_for
from tests.support.repos import commit_all, make_repo, run_git, write_files

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
UNITTEST = f"{sys.executable} -m unittest"
TESTS = """\
import unittest
import lib

class Cases(unittest.TestCase):
    def test_old_failure(self):
        assert False

    def test_value(self):
        assert lib.VALUE == 1

    def test_other(self):
        pass
"""


@pytest.fixture
def suite_for():
    with ExitStack() as stack:

        def make(root, command, **batch):
            settings = Settings(batch=batch)
            checkout = ScratchClone(root, head_commit(root), stack.enter_context(scratch_folder()))
            return Suite(command, checkout, checkout.snapshot(settings.paths), settings, Progress())

        yield make


@pytest.mark.parametrize("command", [PYTEST, UNITTEST], ids=["pytest", "unittest"])
def test_new_failures_and_lost_tests_count_but_old_failures_do_not(tmp_path, suite_for, command):
    suite = suite_for(make_repo(tmp_path, {"lib.py": "VALUE = 1\n", "test_lib.py": TESTS}), command)
    assert suite.broken_by({"lib.py": b"VALUE = 1  # same\n"}) is None
    assert "still pass (2)" in suite.summary(["lib.py"], suite.loaded([["lib.py"]]))
    fewer = TESTS.partition("    def test_other")[0].encode()
    broken = suite.broken_by({"lib.py": b"VALUE = 2\n", "test_lib.py": fewer})
    assert "test_other no longer" in broken and "test_value" in broken and "old_failure" not in broken


@pytest.mark.parametrize("command", [PYTEST, UNITTEST], ids=["pytest", "unittest"])
def test_a_test_that_goes_with_its_code_may_be_lost_but_no_other(tmp_path, suite_for, command):
    suite = suite_for(make_repo(tmp_path, {"lib.py": "VALUE = 1\n", "test_lib.py": TESTS}), command)
    suite.expect_to_lose([Site("test_lib.py", 11, 12, "Cases.test_other")])
    assert suite.broken_by({"test_lib.py": TESTS.partition("    def test_other")[0].encode()}) is None
    broken = suite.broken_by({"test_lib.py": TESTS.partition("    def test_value")[0].encode()})
    assert broken == "test_lib.Cases.test_value no longer passes"


@pytest.mark.parametrize("passes_when", ["runs == 0", "runs % 2 == 0", "runs % 3 == 0"])
def test_a_flaky_test_is_not_blamed_on_a_patch(tmp_path, suite_for, passes_when):
    counter = tmp_path / "runs"
    flaky = f"with open({str(counter)!r}, 'a') as log: runs = log.tell(); log.write('x')\n"
    flaky += f"        assert {passes_when}"
    root = make_repo(tmp_path, {"lib.py": "VALUE = 1\n", "test_lib.py": TESTS.replace("pass\n", flaky)})
    assert suite_for(root, UNITTEST).broken_by({"lib.py": b"VALUE = 1  # same\n"}) is None
    assert len(counter.read_text()) > 2


def test_any_other_command_is_judged_by_its_exit_code_on_fresh_files(tmp_path, suite_for):
    root = make_repo(tmp_path, {"lib.py": "keep\n"})
    suite = suite_for(root, f"cd {root} && test ! -e litter && touch litter && grep keep lib.py && rm lib.py")
    assert suite.broken_by({"other.py": b""}) is None
    assert suite.broken_by({"lib.py": b""}) == "the test command exited 1, and 0 before"
    assert run_git(root, "status", "--porcelain") == ""


def test_a_command_that_cannot_pass_is_refused(tmp_path, suite_for):
    with pytest.raises(SweeperError, match=r"exited 127 .*not found.* cannot judge"):
        suite_for(make_repo(tmp_path, {"lib.py": ""}), "no-such-runner").broken_by({"lib.py": b"\n"})


FINDER = """\
import sys
from importlib.util import spec_from_file_location

class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "shop":
            return spec_from_file_location(name, {package!r} + "/__init__.py")

sys.meta_path.append(Finder())
"""


@pytest.mark.parametrize(
    ("folder", "install"), [("python", "path"), ("libs/one/code", "finder"), ("libs/one/src", "copy")]
)
def test_the_checkouts_code_is_imported_however_the_project_is_installed(
    tmp_path, suite_for, folder, install
):
    code = {"shop/__init__.py": "from . import _version\n", "shop/till.py": "OK = True\n"}
    files = {f"{folder}/{path}": text for path, text in code.items()}
    root = make_repo(tmp_path, {**files, "libs/one/pyproject.toml": "", ".gitignore": ".venv\n_version.py\n"})
    write_files(root, {f"{folder}/shop/_version.py": ""})
    venv.create(root / ".venv", symlinks=True)
    installs = {
        "path": {"shop.pth": f"{root / folder}\n"},
        "finder": {
            "shop.pth": "import finder\n",
            "finder.py": FINDER.format(package=str(root / folder / "shop")),
        },
        "copy": {**code, "shop/_version.py": ""},
    }
    write_files(next(root.glob(".venv/lib/*/site-packages")), installs[install])
    suite = suite_for(root, "PYTHONPATH=. .venv/bin/python -c 'from shop.till import OK; assert OK'")
    assert suite.broken_by({f"{folder}/shop/till.py": b"OK = 1\n"}) is None
    assert suite.broken_by({f"{folder}/shop/till.py": b"OK = None\n"})
    assert not list((root / folder).rglob("__pycache__"))


@pytest.mark.parametrize("flag", ["", "-I"])
def test_a_command_that_reaches_another_copy_vouches_for_nothing(tmp_path, suite_for, flag):
    root = make_repo(tmp_path, {"lib.py": "VALUE = 1\n", ".gitignore": ".venv\n"})
    venv.create(root / ".venv")
    write_files(next(root.glob(".venv/lib/*/site-packages")), {"lib.pth": f"{root}\n"})
    suite = suite_for(root, f".venv/bin/python {flag} -c 'import lib'")
    assert ("shows nothing" in suite.summary(["lib.py"], suite.loaded([["lib.py"]]))) == bool(flag)


def is_running(pid_file):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True)
    return state.stdout.strip()[:1] not in (b"", b"Z")


def test_the_time_limit_ends_the_whole_process_group(tmp_path):
    finished = run_shell("sleep 600 & echo $! > pid; wait", tmp_path, command_environment(()), 1)
    assert finished.code is None
    wait_for(lambda: not is_running(tmp_path / "pid"))


def test_tests_die_with_a_killed_sweeper_and_the_next_run_clears_its_folder(tmp_path):
    script = (
        "import os; from sweeper.batch import checkout, shell\n"
        "with checkout.scratch_folder() as folder:\n"
        "    print(folder, flush=True)\n"
        "    shell.run_shell('sleep 600 & echo $! > new; mv new pid; wait', os.getcwd(), os.environ, 600)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as sweeper:
        folder = Path(sweeper.stdout.readline().strip())
        wait_for((tmp_path / "pid").exists)
        with scratch_folder():
            assert folder.exists() and is_running(tmp_path / "pid")
        sweeper.kill()
    wait_for(lambda: not is_running(tmp_path / "pid"))
    with scratch_folder():
        assert not folder.exists()


def test_submodules_are_there_for_every_run(tmp_path, suite_for):
    root = make_repo(tmp_path, {"lib.py": ""})
    make_repo(root, {"data.txt": "1\n"}, name="vendor")
    commit_all(root)
    assert (
        suite_for(root, "test -f vendor/data.txt && rm vendor/data.txt").broken_by({"lib.py": b"\n"}) is None
    )
    assert (root / "vendor/data.txt").exists()
