"""The repository's own tests, as a judge of patches (rule 9)."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from uuid import uuid4
from xml.etree import ElementTree

from sweeper.batch.checkout import ScratchClone
from sweeper.batch.shell import Finished, command_environment, run_shell
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.records import ChangeSet
from sweeper.repo.snapshot import Snapshot
from sweeper_analyzers.candidates import Site
from sweeper_analyzers.roles import Role
from sweeper_analyzers.wording import listed

_EXITS_ZERO = ""
"""Stands among the passed tests when the command as a whole succeeds."""
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_CONFIRMATIONS = 2
_NOT_PYTHON = b"Sweeper checks that this file is loaded.\n"


@dataclass(frozen=True)
class _TestRun:
    passed: frozenset[str]
    failed: frozenset[str]
    finished: Finished


class Suite:
    def __init__(
        self, command: str, checkout: ScratchClone, snapshot: Snapshot, settings: Settings, progress: Progress
    ) -> None:
        # A command that sets its own path must add to ours, or it might import the user's working tree.
        self._command = re.sub(r"(?<![^\s;&|(])PYTHONPATH=", 'PYTHONPATH="$PYTHONPATH":', command)
        self._checkout = checkout
        self._snapshot = snapshot
        self._settings = settings
        self._progress = progress
        self._junit = checkout.scratch / "junit.xml"
        self._unittest = checkout.scratch / "unittest.txt"
        self._flaky: set[str] = set()
        self._steady: set[str] = set()
        self._doomed: list[Site] = []
        self._verdicts: dict[frozenset[tuple[str, bytes | None]], str | None] = {}

    def loaded(self, branches: Sequence[Collection[str]]) -> set[str]:
        """Return which of the files that these branches change are loaded by the tests.

        One run has each file leave a mark. In a container none can, so there each branch is judged whole.
        """
        files = self._snapshot.files
        marks = self._checkout.scratch / "loaded"
        marks.mkdir(exist_ok=True)
        paths = sorted({path for branch in branches for path in branch if path in files})
        mark_of = {path: marks / uuid4().hex for path in paths}
        marked = {
            path: files[path].content + f"\n__import__('os').makedirs({str(mark)!a}, 0o700, True)\n".encode()
            for path, mark in mark_of.items()
        }
        self._run(marked, "Checking which patched files the tests load")
        if loaded := {path for path, mark in mark_of.items() if mark.exists()}:
            return loaded
        if len(branches) > 1 and not self._notices_damage(paths):
            return set()
        return {path for branch in branches if self._notices_damage(branch) for path in branch}

    def summary(self, changed: Collection[str], loaded: Collection[str]) -> str:
        """What the tests show of edits to the `changed` files that broke nothing."""
        existing = [path for path in changed if path in self._snapshot.files]
        missed = sorted(path for path in existing if path not in loaded)
        if len(missed) == len(existing):
            return (
                f"{self._outcome()}, but that shows nothing, as the command loads none of the patched files"
            )
        if missed:
            return f"{self._outcome()}, but the command does not load {listed(missed)}"
        return self._outcome()

    def _notices_damage(self, paths: Collection[str]) -> bool:
        """Whether tests fail once these files are ruined.

        If none does, nothing imports the files, or the command reaches another copy, as `python -I` can.
        """
        run = self._run(dict.fromkeys(paths, _NOT_PYTHON), "Checking that the tests load the patched files")
        return not self._baseline.passed - self._flaky <= run.passed

    def _outcome(self) -> str:
        """Say how many tests still pass, and how many did not count."""
        tests = len(self._baseline.passed - self._flaky - {_EXITS_ZERO})
        if not tests:
            return "the test command succeeds, as it did before"
        text = f"all tests that passed before still pass ({tests:,})"
        if self._doomed:
            text += ", apart from those removed with their code"
        if failed := len(self._baseline.failed):
            text += f"; {failed:,} failed before and did not count"
        if flaky := len(self._flaky - {_EXITS_ZERO}):
            text += f"; {flaky:,} proved flaky and did not count"
        return text

    def try_on_head(self) -> tuple[int, int]:
        """How many tests pass and fail without any patch. Raises if the command can judge none."""
        return len(self._baseline.passed - {_EXITS_ZERO}), len(self._baseline.failed)

    def expect_to_lose(self, tests: Iterable[Site]) -> None:
        """Excuse the tests at these sites from running, wherever an edit has removed them."""
        self._doomed = list(tests)

    def broken_by(self, edits: ChangeSet) -> str | None:
        """What these edits break, or None."""
        key = frozenset(edits.items())
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(edits)
        return self._verdicts[key]

    def _judge(self, edits: ChangeSet) -> str | None:
        """Test the edits and say what they break, or return None. Reruns rule out flaky tests."""
        suspects = self._baseline.passed - self._flaky
        run = self._run(edits, f"Testing patched copy {len(self._verdicts) + 1}")
        suspects -= run.passed
        doomed = [_id_pattern(site) for site in self._doomed if site.path in edits]
        suspects -= {
            name for name in suspects - run.failed if any(pattern.search(name) for pattern in doomed)
        }
        for _ in range(_CONFIRMATIONS):
            if suspects:
                run = self._run(edits, "Testing again")
                suspects -= run.passed
            if suspects <= self._steady:
                break
            self._recheck_baseline()
            suspects -= self._flaky
        self._steady |= suspects
        if not suspects:
            return None
        names = sorted(suspects - {_EXITS_ZERO})
        if run.finished.code is None:
            return "the tests ran past their time limit"
        if not names:
            return f"the test command exited {run.finished.code}, and 0 before"
        shown = [f"{name} {'fails' if name in run.failed else 'no longer passes'}" for name in names[:3]]
        return "; ".join(shown) + (f"; and {len(names) - 3:,} more" if len(names) > 3 else "")

    @cached_property
    def _baseline(self) -> _TestRun:
        """The test run on unpatched HEAD. Raises if nothing passes or it times out."""
        run = self._run({}, "Testing HEAD")
        if not run.passed and run.finished.code is not None:
            run = self._run({}, "Testing HEAD again")
        if not run.passed or run.finished.code is None:
            raise SweeperError(
                f"The test command {run.finished} on a clean checkout of HEAD, so it cannot judge a patch."
                " Mend the command or the tests, or leave it out."
                " If it needs variables of your environment, name them in batch.pass_env."
            )
        return run

    def _recheck_baseline(self) -> None:
        """Test HEAD again and mark what no longer passes as flaky. Raises if nothing is steady."""
        run = self._run({}, "Testing HEAD again")
        self._flaky |= self._baseline.passed - run.passed
        if self._baseline.passed <= self._flaky or run.finished.code is None:
            raise SweeperError(
                f"The test command passed on HEAD and later {run.finished}, so it cannot judge a patch."
                " Use a steadier one. With pytest or unittest, flaky tests are set aside one by one."
            )

    def _run(self, edits: ChangeSet, stage: str) -> _TestRun:
        """Run the test command on HEAD plus the edits, and return which tests passed and failed."""
        with self._progress.stage(stage):
            self._checkout.prepare(edits)
            self._junit.unlink(missing_ok=True)
            self._unittest.write_bytes(b"")
            command, timeout = self._checkout.localise(self._command), self._settings.batch.test_timeout
            finished = run_shell(command, self._checkout.folder, self._environment, timeout)
        passed = set(self._unittest.read_text(encoding="utf-8").splitlines())
        failed = set()
        # No report is there unless pytest ran to its end.
        with suppress(OSError, ElementTree.ParseError):
            for case in ElementTree.parse(self._junit).iter("testcase"):
                name = f"{case.get('classname')}.{case.get('name')}"
                outcomes = {child.tag for child in case}
                if outcomes & {"failure", "error"}:
                    failed.add(name)
                elif "skipped" not in outcomes:
                    passed.add(name)
        if finished.code == 0:
            passed.add(_EXITS_ZERO)
        return _TestRun(frozenset(passed - failed), frozenset(failed), finished)

    @cached_property
    def _environment(self) -> dict[str, str]:
        """The variables that make the tests import the scratch clone and report each result."""
        checkout = self._checkout
        startup = shutil.copytree(Path(__file__).with_name("startup"), checkout.scratch / "startup")
        env = command_environment(self._settings.batch.pass_env)
        sources = [str(checkout.folder / folder) for folder in _source_roots(self._snapshot)]
        report = shlex.quote(f"--junitxml={self._junit}")
        return env | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(startup), *sources, env.get("PYTHONPATH")])),
            "PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {report}",
            "SWEEPER_RUN_ORIGINAL": str(checkout.root),
            "SWEEPER_RUN_CHECKOUT": str(checkout.folder),
            "SWEEPER_RUN_UNITTEST": str(self._unittest),
        }


def _id_pattern(site: Site) -> re.Pattern[str]:
    """Return a pattern for the names that pytest and unittest give to the tests at a site."""
    dotted = f"{PurePosixPath(site.path).stem}.{site.symbol}".rstrip(".")
    return re.compile(rf"(^|\.){re.escape(dotted)}($|[.\[ ])")


def _source_roots(snapshot: Snapshot) -> list[str]:
    """Where each distribution keeps its packages. On the path, they come before an installed copy."""
    holds_code = {
        folder
        for file in snapshot.files.values()
        if file.is_python and file.role is Role.PRODUCTION
        for folder in PurePosixPath(file.path).parents
    }
    roots = [
        project / "src" if project / "src" in holds_code else project
        for project in holds_code
        if any(str(project / name) in snapshot.files for name in _PROJECT_FILES)
    ]
    return sorted(str(root) for root in roots if str(root / "__init__.py") not in snapshot.files)
