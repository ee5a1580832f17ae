"""Making git use the forge's token, without storing it or putting it in a command line."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from sweeper.batch.forge.location import Location
from sweeper.repo.git import GitError, fields, git, git_setting

_Settings = list[tuple[str, str]]


def token_environment(root: Path, remote: str, location: Location) -> dict[str, str]:
    """Return an environment in which git offers the token to the forge's server alone, and offers it nothing
    else.

    A CI job's clone often holds the job's own token, which may not push, and which git would try first.
    """
    site = urlsplit(location.site)
    key = f"credential.{site.scheme}://{site.netloc}.helper"
    helper = f'!f() {{ echo username={location.dialect.push_user}; echo "password=$SWEEPER_PUSH_TOKEN"; }}; f'
    # The empty value drops the user's own helpers, which would save the token.
    settings = [(key, ""), (key, helper)]
    if addresses := _addresses_without_passwords(root, remote, location):
        settings += addresses + _headers_without_authorization(root)
        # Git must ask the helper before curl can look in ~/.netrc. A git that lacks proactiveAuth does so
        # under emptyAuth, given a user in the address.
        section = f"http.{site.scheme}://{site.netloc}"
        settings += [(f"{section}.proactiveAuth", "basic"), (f"{section}.emptyAuth", "true")]

    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"SWEEPER_PUSH_TOKEN": location.token, "GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env


def _addresses_without_passwords(root: Path, remote: str, location: Location) -> _Settings:
    """Rewrite the remote's addresses on the forge's server, so that they name our user and no password."""
    site = urlsplit(location.site)
    settings = []
    for key, options in (("url", ()), ("pushurl", ("--push",))):
        if written := git_setting(root, f"remote.{remote}.{key}"):
            used = urlsplit(os.fsdecode(git(root, "remote", "get-url", *options, "--", remote)).strip())
            server = used.netloc.rpartition("@")[2]
            if (used.scheme, server.lower()) == (site.scheme, site.netloc.lower()):
                address = used._replace(netloc=f"{location.dialect.push_user}@{server}").geturl()
                settings.append((f"url.{address}.insteadOf", written))
    return settings


def _headers_without_authorization(root: Path) -> _Settings:
    """Set each list of extra HTTP headers anew. `actions/checkout` keeps the job's token in one."""
    headers = []
    with suppress(GitError):  # There are none.
        listing = git(root, "config", "--null", "--get-regexp", r"^http\.(.*\.)?extraheader$")
        headers = [entry.partition("\n")[::2] for entry in fields(listing)]
    kept = [(key, value) for key, value in headers if not value.lower().startswith("authorization:")]
    # An empty value clears the list.
    return [(key, "") for key, _ in headers] + kept
