"""One of the repository's own lint, format or type checks, as a judge of patches."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from sweeper.batch.checkout import ScratchClone
from sweeper.batch.complaints import Complaint, breakdown_in, complaints_in, plain, rewrites_in
from sweeper.batch.shell import MOST_OUTPUT, Finished, command_environment, run_shell
from sweeper.config.batch import BatchSettings
from sweeper.errors import SweeperError
from sweeper.masking import mask
from sweeper.progress import Progress
from sweeper.records import ChangeSet
from sweeper.repo.diffs import BARE_DIFF
from sweeper.repo.git import fields, git

_SHOWN = 3
_CANNOT_EXECUTE = 126
"""From here up, a shell's exit codes mean a program that is missing, or was killed."""
_past_seconds = count(1_000_000_000)


@dataclass(frozen=True)
class _CheckRun:
    code: int | None
    complaints: Counter[Complaint]
    breakdown: str | None
    """How the command failed to check the code, if it did."""


class CheckCommand:
    def __init__(
        self, command: str, checkout: ScratchClone, settings: BatchSettings, progress: Progress
    ) -> None:
        self.command = command
        self._checkout = checkout
        self._settings = settings
        self._progress = progress
        self._known: Counter[Complaint] = Counter()
        """What any run on HEAD complained of."""
        self._head_runs = 0
        self._verdicts: dict[frozenset[tuple[str, bytes | None]], str | None] = {}

    def try_on_head(self) -> bool:
        """Whether HEAD passes without complaint. Raises if the command can judge no patch."""
        return self._baseline.code == 0 and not self._baseline.complaints

    def summary(self) -> str:
        """What the command shows of edits that it has nothing against."""
        if self.try_on_head():
            return "passes"
        return "already complains without this change, and has no new complaint"

    def broken_by(self, edits: ChangeSet) -> str | None:
        """What the command says against these edits that it does not say of HEAD, or None."""
        key = frozenset(edits.items())
        if key not in self._verdicts:
            objection = self._judge(edits)
            self._verdicts[key] = objection and mask(f"`{self.command}` {objection}")
        return self._verdicts[key]

    def _judge(self, edits: ChangeSet) -> str | None:
        before = self._baseline
        run = self._run(edits, f"patched copy {len(self._verdicts) + 1}")
        # No patch is blamed for a tool that has stopped working, or for output that varies.
        if run.breakdown or (run.complaints - self._known and self._head_runs == 1):
            self._run_on_head()
        if run.breakdown:
            return run.breakdown
        if new := run.complaints - self._known:
            texts = list(dict.fromkeys(complaint.text[:300] for complaint in new))
            more = f"; and {len(texts) - _SHOWN:,} more" if texts[_SHOWN:] else ""
            return f"has a new complaint: {'; '.join(texts[:_SHOWN])}{more}"
        # An exit code may be a set of flags, one for each kind of complaint, which a patch may clear.
        if (run.code or 0) & ~(before.code or 0):
            return f"exited {run.code}, and {before.code} before"
        return None

    @cached_property
    def _baseline(self) -> _CheckRun:
        return self._run_on_head()

    def _run_on_head(self) -> _CheckRun:
        run = self._run({}, "HEAD")
        if run.breakdown:
            raise SweeperError(
                f"On a clean checkout of HEAD, the check command `{self.command}` {run.breakdown},"
                " so it cannot judge a patch. Mend the command, or leave it out."
                " If it needs variables of your environment, name them in batch.pass_env."
            )
        self._known |= run.complaints
        self._head_runs += 1
        return run

    def _run(self, edits: ChangeSet, subject: str) -> _CheckRun:
        """Run the command on HEAD plus the edits. What it rewrites counts as a complaint, and is not kept."""
        checkout = self._checkout
        with self._progress.stage(f"Running `{self.command}` on {subject}"):
            self._prepare(edits)
            files = set(fields(git(checkout.folder, "ls-files", "-z")))
            env = command_environment(self._settings.pass_env)
            env.setdefault("MYPY_CACHE_DIR", str(checkout.scratch / "mypy"))
            command = checkout.localise(self.command)
            finished = run_shell(command, checkout.folder, env, self._settings.test_timeout)
            rewritten = git(checkout.folder, "diff", "--ignore-submodules", *BARE_DIFF)
        output = plain(finished.output, str(checkout.folder))
        # A command that succeeds may list the files that it read.
        complaints = Counter(
            complaint for complaint in complaints_in(output, files) if finished.code or complaint.has_line
        )
        complaints.update(rewrites_in(rewritten.decode(errors="replace")))
        return _CheckRun(finished.code, complaints, _breakdown(finished, output, complaints))

    def _prepare(self, edits: ChangeSet) -> None:
        """Write and stage the edits, as some tools ask git for the files."""
        folder = self._checkout.folder
        self._checkout.prepare(edits)
        # A cache takes a file with the same size and the same second for the same file.
        stamp = next(_past_seconds)
        for path, content in edits.items():
            if content is not None:
                os.utime(folder / path, (stamp, stamp))
        listing = b"".join(os.fsencode(path) + b"\0" for path in edits)
        options = ("--add", "--remove", "-z", "--stdin")
        git(folder, "-c", "core.safecrlf=false", "update-index", *options, stdin=listing)


def _breakdown(finished: Finished, output: str, complaints: Counter[Complaint]) -> str | None:
    """Say how a command failed to check the code, or return None if it passed or only complained."""
    if finished.code is None or not 0 <= finished.code < _CANNOT_EXECUTE:
        return str(finished)
    if finished.is_cut_short:
        return f"printed more than {MOST_OUTPUT // 1_000_000} MB"
    if line := breakdown_in(output):
        return str(finished) if line.startswith("Traceback") else f"exited {finished.code} ({line[:200]})"
    paths = {complaint.path for complaint in complaints} - {""}
    if finished.code > 1:  # So a tool may also exit when it refuses its own configuration file.
        paths = {path for path in paths if path.endswith((".py", ".pyi"))}
    return f"{finished} without a complaint that names a file" if finished.code and not paths else None
