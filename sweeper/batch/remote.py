"""The git side of a forge: what its branches point at, and pushing ours."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from sweeper.batch.forge.location import Location
from sweeper.batch.refs import PREFIX
from sweeper.config.batch import ForgeSettings
from sweeper.errors import SweeperError
from sweeper.repo.git import OFFLINE, GitError, fields, git


class Remote:
    def __init__(self, root: Path, head: str, settings: ForgeSettings, location: Location) -> None:
        self._root = root
        self._name = settings.remote
        self._env = _credentials(location)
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
        git(self._root, "push", *options, "--", self._name, f"{tip or ''}:{ref}", env=self._env)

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


def _credentials(location: Location) -> dict[str, str]:
    """Lets git offer the token to the forge's server alone, without storing it or putting it in argv."""
    site = urlsplit(location.site)
    key = f"credential.{site.scheme}://{site.netloc}.helper"
    helper = f'!f() {{ echo username={location.dialect.push_user}; echo "password=$SWEEPER_PUSH_TOKEN"; }}; f'
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"SWEEPER_PUSH_TOKEN": location.token, "GIT_CONFIG_COUNT": str(first + 2)}
    # The empty value drops the user's own helpers, which would save the token.
    for index, value in enumerate(("", helper), first):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env
