"""The git side of a forge: what its branches point at, and pushing ours."""

import os
import re
from pathlib import Path

from sweeper.batch.credentials import token_environment
from sweeper.batch.forge.api import Refused
from sweeper.batch.forge.location import Location
from sweeper.batch.refs import PREFIX
from sweeper.config.batch import ForgeSettings
from sweeper.errors import SweeperError
from sweeper.repo.git import OFFLINE, GitError, fields, git

_REJECTION = re.compile(r"^ ! \[(?:remote )?rejected\] +\S+(?: -> \S+)? \((?P<reason>.*)\)$", re.MULTILINE)
_SERVER_MESSAGE = re.compile(r"^remote:(.*)", re.MULTILINE)


class Remote:
    def __init__(self, root: Path, head: str, settings: ForgeSettings, location: Location) -> None:
        self._root = root
        self._name = settings.remote
        self._env = token_environment(root, settings.remote, location)
        try:
            default, tips = self._list()
        except GitError as error:
            if "Authentication failed" not in str(error):
                raise
            raise SweeperError(
                f"{location.site} rejected the token. Set a valid one that may push and open pull requests."
            ) from None
        current = os.fsdecode(git(root, "branch", "--show-current")).strip()
        self.base = settings.base or (current if current in tips else default)
        if self.base not in tips or self.base.startswith(PREFIX):
            raise SweeperError(
                f"Pull requests cannot target `{self.base or current}` on {self._name}."
                " Check out and push the branch that they are for, or set forge.base."
            )
        self.tips = {name: tip for name, tip in tips.items() if name.startswith(PREFIX)}
        self._fetch([tips[self.base], *self.tips.values()])
        if git(root, "rev-list", "-1", head, "--not", tips[self.base], "--"):
            raise SweeperError(
                f"HEAD has commits that {self._name}/{self.base} lacks, and pull requests would publish them."
                f" Push them first, or check out {self._name}/{self.base}."
            )
        self.is_ahead = tips[self.base] != head
        self.changed_since_head = set(
            fields(git(root, "diff-tree", "-r", "-z", "--name-only", head, tips[self.base]))
        )

    def push(self, branch: str, tip: str | None) -> None:
        """Set or delete a branch, unless someone has moved it since we looked."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{self.tips.get(branch, '')}"
        options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no", lease)
        try:
            git(self._root, "push", *options, "--", self._name, f"{tip or ''}:{ref}", env=self._env)
        except GitError as error:
            rejection = _REJECTION.search(error.stderr)
            if not rejection:
                raise SweeperError(
                    f"Cannot push to {self._name}: {error} Check that the token or SSH key may push there."
                ) from None
            if rejection["reason"] == "stale info":
                raise Refused("Someone changed the branch during this run.") from None
            message = " ".join(" ".join(_SERVER_MESSAGE.findall(error.stderr)).split())
            action = "push" if tip else "deletion"
            raise Refused(
                f"The forge refused the {action} ({rejection['reason']}). {message}".strip()
            ) from None

    def _list(self) -> tuple[str, dict[str, str]]:
        """The default branch, and the tip of each branch."""
        listing = git(
            self._root, "ls-remote", "--symref", "--", self._name, "HEAD", "refs/heads/*", env=self._env
        )
        default, tips = "", {}
        for line in listing.splitlines():
            value, ref = os.fsdecode(line).split("\t")
            if ref == "HEAD" and value.startswith("ref: "):
                default = value.removeprefix("ref: refs/heads/")
            elif ref.startswith("refs/heads/") and not value.startswith("ref: "):
                tips[ref.removeprefix("refs/heads/")] = value
        return default, tips

    def _fetch(self, commits: list[str]) -> None:
        """Get the objects, and move no ref."""
        if missing := [commit for commit in commits if not self._has(commit)]:
            options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
            git(self._root, "fetch", "--quiet", *options, "--", self._name, *missing, env=self._env)

    def _has(self, commit: str) -> bool:
        try:
            git(self._root, "cat-file", "-e", commit, env=OFFLINE)
        except GitError:
            return False
        return True
