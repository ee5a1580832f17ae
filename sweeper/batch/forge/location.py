"""Which forge a repository lives on, and which token may be sent there."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from sweeper.batch.forge.api import Api
from sweeper.batch.forge.dialects import Forge, Gitea, GitHub, GitLab
from sweeper.config.batch import ForgeKind, ForgeSettings
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.git import GitError, git

_DIALECTS: dict[ForgeKind, type[Forge]] = {
    "github": GitHub,
    "gitea": Gitea,
    "forgejo": Gitea,
    "gitlab": GitLab,
}
_PUBLIC: dict[str, ForgeKind] = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "codeberg.org": "forgejo",
    "gitea.com": "gitea",
}
_SSH_OVER_443 = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_SCP_ADDRESS = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")


@dataclass(frozen=True)
class Location:
    dialect: type[Forge]
    site: str
    repository: str
    token_env: str
    token: str = field(repr=False)

    @contextmanager
    def connect(self, progress: Progress) -> Iterator[Forge]:
        with closing(Api(self.dialect.api_url(self.site), self.token, self.token_env, progress)) as api:
            forge = self.dialect(api, self.repository)
            if forge.repository.lower() != self.repository.lower():
                progress.note(f"The forge now calls {self.repository} {forge.repository}.")
            yield forge


def check_forge(root: Path, settings: ForgeSettings) -> str:
    """Read the pull requests with the token, changing nothing. Returns the repository's web address."""
    location = locate(root, settings)
    with location.connect(Progress()) as forge:
        next(forge.pulls(only_open=True), None)
    return f"{location.site}/{forge.repository}"


def locate(root: Path, settings: ForgeSettings) -> Location:
    """Work out the forge, repository and token from the git remote, settings and environment."""
    try:
        address = os.fsdecode(git(root, "remote", "get-url", "--", settings.remote)).strip()
    except GitError:
        raise SweeperError(
            f"The repository has no remote named {settings.remote}. Add it, or set forge.remote."
        ) from None
    site, path = _split_address(address)
    if _host(site) in _PUBLIC and _host(settings.url or site) != _host(site):
        # The settings describe another server, and their token is not for this one.
        settings = ForgeSettings()
    ci_kind, ci_site = _ci_forge(_host(settings.url or site))
    site = (settings.url or ci_site or site).rstrip("/")
    if not site:
        raise SweeperError("The remote is a folder, not a forge. Set forge.url and forge.repository.")
    kind = _PUBLIC.get(_host(site)) or settings.kind or ci_kind or _ask_server(site)
    repository = settings.repository or path.removeprefix(urlsplit(site).path + "/").strip("/")
    if kind != "gitlab" and not settings.repository:
        # A server under a sub-path has that before the owner.
        *prefix, owner, name = ("/" + repository).split("/")
        site, repository = site + "/".join(prefix), f"{owner}/{name}"
    names = (settings.token_env,) if settings.token_env else _token_names(kind, site, in_ci=bool(ci_kind))
    name = next((name for name in names if os.environ.get(name, "").strip()), names[0])
    token = os.environ.get(name, "").strip()
    if not token:
        raise SweeperError(f"No token for {site}. Set {name} to one that may push and open pull requests.")
    if not re.fullmatch(r"[!-~]+", token):
        raise SweeperError(f"{name} holds spaces or characters that no token has. Copy the token again.")
    return Location(_DIALECTS[kind], site, repository, name, token)


def _split_address(address: str) -> tuple[str, str]:
    """The web address that a remote's address suggests, without any password, and the path in it."""
    scp = _SCP_ADDRESS.fullmatch(address)
    parts = urlsplit(f"ssh://{scp['host']}/{scp['path'].lstrip('/')}" if scp else address)
    if parts.scheme in ("http", "https"):
        site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
    else:
        site = f"https://{_SSH_OVER_443.get(parts.hostname, parts.hostname)}" if parts.hostname else ""
    return site, unquote(parts.path).rstrip("/").removesuffix(".git")


def _host(site: str) -> str:
    return urlsplit(site).hostname or ""


def _ci_forge(host: str) -> tuple[ForgeKind | None, str]:
    """The forge whose CI job we are in, if it is this host."""
    if host and _host(site := os.environ.get("CI_SERVER_URL", "")) == host:
        return "gitlab", site
    if host and _host(site := os.environ.get("GITHUB_SERVER_URL", "")) == host:
        return "gitea" if os.environ.get("GITHUB_API_URL", "").endswith("/api/v1") else "github", site
    return None, ""


def _ask_server(site: str) -> ForgeKind:
    """Ask a server which forge it is. Gitea and Forgejo say what they are without a token."""
    try:
        if "version" in httpx.get(f"{site}/api/v1/version", timeout=15).raise_for_status().json():
            return "gitea"
    except (httpx.HTTPError, ValueError):
        pass
    raise SweeperError(
        f"Cannot tell which forge {site} is. Set forge.kind to github, gitea, forgejo or gitlab"
        " in the per-user configuration file or the one given with --config."
    )


def _token_names(kind: ForgeKind, site: str, *, in_ci: bool) -> tuple[str, ...]:
    """Return the variables that may hold the forge's token.

    GITHUB_TOKEN belongs to github.com, or to the server whose CI job issued it.
    """
    if kind == "gitlab":
        return ("GITLAB_TOKEN",)
    if _host(site) == "github.com":
        return ("GITHUB_TOKEN", "GH_TOKEN")
    own = ("GH_ENTERPRISE_TOKEN",) if kind == "github" else ("GITEA_TOKEN", "FORGEJO_TOKEN")
    return (*own, "GITHUB_TOKEN") if in_ci else own
