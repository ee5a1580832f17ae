"""How each forge spells the same four operations on pull requests."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, Literal
from urllib.parse import quote, urlsplit

from sweeper.batch.forge.api import Api


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    branch: str
    base: str
    from_fork: bool
    title: str
    body: str
    updated: datetime


class Forge(ABC):
    push_user: ClassVar[str]
    """The user name that goes with a token in a push over HTTP."""

    def __init__(self, api: Api) -> None:
        self.api = api

    @staticmethod
    @abstractmethod
    def api_url(site: str, repository: str) -> str: ...

    @abstractmethod
    def pulls(self, *, only_open: bool) -> Iterator[PullRequest]:
        """The most recently changed first."""

    @abstractmethod
    def create(self, branch: str, base: str, title: str, body: str) -> PullRequest: ...

    @abstractmethod
    def edit(self, number: int, title: str, body: str, *, close: bool = False) -> PullRequest: ...


class GitHub(Forge):
    push_user = "x-access-token"
    _listing: ClassVar = {"sort": "updated", "direction": "desc", "per_page": "100"}
    _branch_field = "ref"

    @staticmethod
    def api_url(site: str, repository: str) -> str:
        host = urlsplit(site).netloc
        hosted = host == "github.com" or host.endswith(".ghe.com")
        return (f"https://api.{host}" if hosted else f"{site}/api/v3") + f"/repos/{quote(repository)}"

    def pulls(self, *, only_open: bool) -> Iterator[PullRequest]:
        query = {**self._listing, "state": "open" if only_open else "all"}
        # Gitea lists a pull request that it fails to load as null.
        return map(self._read, filter(None, self.api.pages("/pulls", query)))

    def create(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return self._read(self.api.call("POST", "/pulls", fields))

    def edit(self, number: int, title: str, body: str, *, close: bool = False) -> PullRequest:
        fields = {"title": title, "body": body} | ({"state": "closed"} if close else {})
        return self._read(self.api.call("PATCH", f"/pulls/{number}", fields))

    def _read(self, pull: Any) -> PullRequest:
        head, base = pull["head"], pull["base"]
        return PullRequest(
            number=pull["number"],
            url=pull["html_url"],
            state="merged" if pull["merged_at"] else pull["state"],
            branch=head[self._branch_field],
            base=base["ref"],
            from_fork=not head["repo"] or head["repo"]["id"] != base["repo"]["id"],
            title=pull["title"],
            body=pull["body"] or "",
            updated=datetime.fromisoformat(pull["updated_at"]),
        )


class Gitea(GitHub):
    """Forgejo has the same API."""

    _listing: ClassVar = {"sort": "recentupdate", "limit": "50"}
    # Once a branch is deleted, `ref` no longer names it.
    _branch_field = "label"

    @staticmethod
    def api_url(site: str, repository: str) -> str:
        return f"{site}/api/v1/repos/{quote(repository)}"


class GitLab(Forge):
    push_user = "oauth2"

    @staticmethod
    def api_url(site: str, repository: str) -> str:
        return f"{site}/api/v4/projects/{quote(repository, safe='')}"

    def pulls(self, *, only_open: bool) -> Iterator[PullRequest]:
        state = "opened" if only_open else "all"
        query = {"state": state, "order_by": "updated_at", "sort": "desc", "per_page": "100"}
        return map(self._read, self.api.pages("/merge_requests", query))

    def create(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return self._read(self.api.call("POST", "/merge_requests", {**fields, "remove_source_branch": True}))

    def edit(self, number: int, title: str, body: str, *, close: bool = False) -> PullRequest:
        fields = {"title": title, "description": body} | ({"state_event": "close"} if close else {})
        return self._read(self.api.call("PUT", f"/merge_requests/{number}", fields))

    def _read(self, request: Any) -> PullRequest:
        return PullRequest(
            number=request["iid"],
            url=request["web_url"],
            # A locked request is in the middle of being merged.
            state="open" if request["state"] in ("opened", "locked") else request["state"],
            branch=request["source_branch"],
            base=request["target_branch"],
            from_fork=request["source_project_id"] != request["target_project_id"],
            title=request["title"],
            body=request["description"] or "",
            updated=datetime.fromisoformat(request["updated_at"]),
        )
