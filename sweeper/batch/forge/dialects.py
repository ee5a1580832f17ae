"""How each forge spells the same operations on pull requests."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Any, ClassVar, Literal
from urllib.parse import quote, urlsplit

from sweeper.batch.forge.api import Api, Refused
from sweeper.batch.refs import PREFIX
from sweeper.errors import SweeperError

MARKER = "<!-- sweeper"
"""Opens our section of a pull request's body."""
_SEARCH_WORD = "sweeper"
_MOST_SEARCH_RESULTS = 1000
_MARK_READY = (
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
)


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
    is_draft: bool


class Forge(ABC):
    """One repository on a forge."""

    push_user: ClassVar[str]
    """The user name that goes with a token in a push over HTTP."""
    _name_field: ClassVar[str]
    _draft_marks: ClassVar[tuple[str, ...]] = ()
    """The starts of a title that make a draft, where the title decides that."""

    def __init__(self, api: Api, repository: str) -> None:
        """Asks the forge for the repository's present name, as an old one serves only for reading."""
        self.api = api
        about = api.call("GET", self.repository_path(repository))
        if not isinstance(about, dict) or self._name_field not in about:
            raise SweeperError(f"{api.url} did not describe {repository}. Check forge.kind and forge.url.")
        self.repository: str = about[self._name_field]
        self._path = self.repository_path(self.repository)
        self.url = api.url + self._path

    @staticmethod
    @abstractmethod
    def api_url(site: str) -> str: ...

    @staticmethod
    @abstractmethod
    def repository_path(repository: str) -> str: ...

    @abstractmethod
    def pulls(self, *, only_open: bool) -> Iterator[PullRequest]:
        """The most recently changed first."""

    @abstractmethod
    def pull(self, number: int) -> PullRequest: ...

    @abstractmethod
    def search_closed(self) -> Iterator[PullRequest]:
        """Find Sweeper's pull requests that were closed unmerged, and maybe others.

        Raises Refused if it cannot find all.
        """

    @abstractmethod
    def create(
        self, branch: str, base: str, title: str, body: str, *, draft: bool = False
    ) -> PullRequest: ...

    @abstractmethod
    def edit(self, number: int, title: str, body: str, *, close: bool = False) -> PullRequest: ...

    def mark_ready(self, pull: PullRequest) -> PullRequest:
        return self.edit(pull.number, self.titled(pull.title, draft=False), pull.body)

    def titled(self, title: str, *, draft: bool) -> str:
        """Return a title with or without the mark of a draft, on a forge that has one."""
        bare = title[len(self._draft_mark(title)) :].lstrip()
        return f"{self._draft_marks[0]} {bare}" if draft and self._draft_marks else bare

    def _draft_mark(self, title: str) -> str:
        return next((mark for mark in self._draft_marks if title.lower().startswith(mark.lower())), "")


class GitHub(Forge):
    push_user = "x-access-token"
    _name_field = "full_name"
    _listing: ClassVar = {"sort": "updated", "direction": "desc", "per_page": "100"}
    _branch_field = "ref"

    @staticmethod
    def api_url(site: str) -> str:
        host = urlsplit(site).netloc
        hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if hosted else f"{site}/api/v3"

    @staticmethod
    def repository_path(repository: str) -> str:
        return f"/repos/{quote(repository)}"

    def pulls(self, *, only_open: bool) -> Iterator[PullRequest]:
        query = {**self._listing, "state": "open" if only_open else "all"}
        listed = chain.from_iterable(self.api.pages(f"{self._path}/pulls", query))
        # Gitea lists a pull request that it fails to load as null.
        return map(self._read, filter(None, listed))

    def pull(self, number: int) -> PullRequest:
        return self._read(self.api.call("GET", f"{self._path}/pulls/{number}"))

    def search_closed(self) -> Iterator[PullRequest]:
        terms = f"repo:{self.repository} is:pr is:closed is:unmerged head:{PREFIX}"
        for page in self.api.pages("/search/issues", {"q": terms, "sort": "created", "per_page": "100"}):
            if page["incomplete_results"] or page["total_count"] > _MOST_SEARCH_RESULTS:
                raise Refused("The forge's search gave only some of its results.")
            yield from (self.pull(issue["number"]) for issue in page["items"])

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool = False) -> PullRequest:
        fields = {"head": branch, "base": base, "title": self.titled(title, draft=draft), "body": body}
        flag = {"draft": True} if draft and not self._draft_marks else {}
        return self._read(self.api.call("POST", f"{self._path}/pulls", {**fields, **flag}))

    def mark_ready(self, pull: PullRequest) -> PullRequest:
        """Only the GraphQL API can, which on a server of one's own is beside the other, not under it."""
        node = self.api.call("GET", f"{self._path}/pulls/{pull.number}")["node_id"]
        path = "/../graphql" if self.api.url.endswith("/v3") else "/graphql"
        answer = self.api.call("POST", path, {"query": _MARK_READY, "variables": {"id": node}})
        if errors := answer.get("errors"):
            raise Refused(f"The forge did not mark {pull.url} as ready: {errors[0]['message']}")
        return replace(pull, is_draft=False)

    def edit(self, number: int, title: str, body: str, *, close: bool = False) -> PullRequest:
        fields = {"title": title, "body": body} | ({"state": "closed"} if close else {})
        return self._read(self.api.call("PATCH", f"{self._path}/pulls/{number}", fields))

    def _read(self, pull: Any) -> PullRequest:
        """Convert the forge's JSON for a pull request to a `PullRequest`."""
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
            is_draft=bool(pull.get("draft") or self._draft_mark(pull["title"])),
        )


class Gitea(GitHub):
    """Forgejo has the same API."""

    _listing: ClassVar = {"sort": "recentupdate", "limit": "50"}
    # Once a branch is deleted, `ref` no longer names it.
    _branch_field = "label"
    _draft_marks = ("WIP:", "[WIP]")
    mark_ready = Forge.mark_ready

    @staticmethod
    def api_url(site: str) -> str:
        return f"{site}/api/v1"

    def search_closed(self) -> Iterator[PullRequest]:
        query = {"type": "pulls", "state": "closed", "q": _SEARCH_WORD, "limit": "50"}
        for issue in chain.from_iterable(self.api.pages(f"{self._path}/issues", query)):
            if MARKER in issue["body"] and not issue["pull_request"]["merged"]:
                yield self.pull(issue["number"])


class GitLab(Forge):
    push_user = "oauth2"
    _name_field = "path_with_namespace"
    _draft_marks = ("Draft:", "[Draft]", "(Draft)")

    @staticmethod
    def api_url(site: str) -> str:
        return f"{site}/api/v4"

    @staticmethod
    def repository_path(repository: str) -> str:
        return f"/projects/{quote(repository, safe='')}"

    def pulls(self, *, only_open: bool) -> Iterator[PullRequest]:
        return self._list(state="opened" if only_open else "all")

    def pull(self, number: int) -> PullRequest:
        return self._read(self.api.call("GET", f"{self._path}/merge_requests/{number}"))

    def search_closed(self) -> Iterator[PullRequest]:
        return self._list(state="closed", search=_SEARCH_WORD)

    def _list(self, **filters: str) -> Iterator[PullRequest]:
        query = {**filters, "order_by": "updated_at", "sort": "desc", "per_page": "100"}
        return map(self._read, chain.from_iterable(self.api.pages(f"{self._path}/merge_requests", query)))

    def create(self, branch: str, base: str, title: str, body: str, *, draft: bool = False) -> PullRequest:
        title = self.titled(title, draft=draft)
        fields = {"source_branch": branch, "target_branch": base, "title": title, "description": body}
        return self._read(
            self.api.call("POST", f"{self._path}/merge_requests", {**fields, "remove_source_branch": True})
        )

    def edit(self, number: int, title: str, body: str, *, close: bool = False) -> PullRequest:
        fields = {"title": title, "description": body} | ({"state_event": "close"} if close else {})
        return self._read(self.api.call("PUT", f"{self._path}/merge_requests/{number}", fields))

    def _read(self, request: Any) -> PullRequest:
        """Convert GitLab's JSON for a merge request to a `PullRequest`."""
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
            is_draft=bool(self._draft_mark(request["title"])),
        )
