"""Signing commits with the key that the user's git is set up with."""

import os
from pathlib import Path

from sweeper.errors import SweeperError
from sweeper.repo.git import GitError, git, git_setting

_IDENTITY = {
    "GIT_AUTHOR_NAME": "%an",
    "GIT_AUTHOR_EMAIL": "%ae",
    "GIT_COMMITTER_NAME": "%cn",
    "GIT_COMMITTER_EMAIL": "%ce",
}


def git_signs_commits(root: Path) -> bool:
    return git_setting(root, "commit.gpgSign", "--type=bool") == "true"


def is_signed(root: Path, commit: str) -> bool:
    headers = git(root, "cat-file", "commit", commit).partition(b"\n\n")[0]
    return b"\ngpgsig" in headers


def sign_branch(root: Path, head: str, tip: str) -> str:
    """Make the commits after `head` again with signatures, and return the new tip."""
    # GnuPG would otherwise look for a key in the committer's name, which is Sweeper's.
    key_by_email = not git_setting(root, "user.signingKey") and git_setting(root, "gpg.format") != "ssh"
    columns = "%x00".join([*_IDENTITY.values(), "%T", "%B"])
    parent = head
    for commit in git(root, "rev-list", "--reverse", f"{head}..{tip}", "--").decode().split():
        listing = git(root, "log", "-1", "--no-show-signature", f"--format=format:{columns}", commit, "--")
        *identity, tree, message = os.fsdecode(listing).split("\0")
        env = dict(zip(_IDENTITY, identity, strict=True))
        sign = f"--gpg-sign=<{env['GIT_COMMITTER_EMAIL']}>" if key_by_email else "--gpg-sign"
        try:
            made = git(root, "commit-tree", sign, "-p", parent, tree, stdin=os.fsencode(message), env=env)
        except GitError as error:
            raise SweeperError(
                f"Cannot sign a commit ({error}). Make `git commit -S` work here, or set batch.sign = false."
            ) from None
        parent = made.decode().strip()
    return parent
