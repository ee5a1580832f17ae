"""Servers that follow the pull request APIs of GitHub Enterprise and GitLab, over a bare repository."""

import json
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from tests.support.repos import run_git

TOKEN = "forge-token-0123456789abcdef"
PAGE = 2
DROP = "drop"


def on(*forges):
    """Run a test with the `project` fixture on each of these forges."""
    return pytest.mark.parametrize("project", forges, indirect=True)


def states(project):
    return [(pull["branch"].rpartition("-")[2], pull["state"]) for pull in project.pulls()]


def tip_on_forge(project, root, branch):
    return run_git(root, "ls-remote", project.own_remote, f"refs/heads/{branch}").partition("\t")[0]


class _Project:
    """Has the same methods as GiteaProject.

    `replies` are sent first, in place of the real answers. Among them, None is the real answer, and DROP
    closes the connection.
    """

    token = TOKEN

    def __init__(self, url, bare):
        self.url = url
        self.remote = self.own_remote = str(bare)
        self.env = {self.token_env: TOKEN}
        self.config = f'[forge]\nkind = "{self.kind}"\nurl = "{url}"\nrepository = "{self.repository}"\n'
        self.requests = []
        self.replies = []
        self._old_path = None
        self._pulls = []
        self._clock = count()

    def pulls(self):
        return [dict(pull) for pull in self._pulls]

    def add(self, branch, title="", body="", base="main", fork=False, state="open"):
        self._pulls.append({"number": len(self._pulls) + 1, "branch": branch, "base": base, "fork": fork})
        return self.edit(len(self._pulls), title=title, body=body, state=state)

    def edit(self, number, **fields):
        updated = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=next(self._clock))
        self._pulls[number - 1].update(fields, updated=updated.strftime("%Y-%m-%dT%H:%M:%SZ"))
        return self._pulls[number - 1]

    def merge(self, number):
        pull = self.edit(number, state="merged")
        with tempfile.TemporaryDirectory() as clone:
            run_git(clone, "clone", "-q", self.remote, ".")
            run_git(clone, "merge", "-q", "--no-ff", "--no-edit", f"origin/{pull['branch']}")
            run_git(clone, "push", "-q", "origin", "HEAD", f":{pull['branch']}")

    def rename(self, name):
        self._old_path = self.path
        self.repository = f"{self.repository.rpartition('/')[0]}/{name}"

    def push(self, root, refspec):
        run_git(root, "push", "-q", self.remote, refspec)

    def answer(self, method, target, headers, fields):
        self.requests.append((method, target))
        if self.replies and (reply := self.replies.pop(0)):
            return reply
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        parts = urlsplit(target)
        if self._old_path and parts.path.startswith(self._old_path):
            if method != "GET" and self.kind == "gitlab":
                return 405, {}, {"message": "Non GET methods are not allowed for moved projects"}
            moved = {"Location": self.url + target.replace(self._old_path, self.path)}
            return 301 if method == "GET" else 307, moved, {}
        if parts.path == self.path:
            return 200, {}, {self.name_field: self.repository}
        if parts.path == "/api/v3/search/issues":
            return self._search(dict(parse_qsl(parts.query)))
        if parts.path == "/api/graphql" and "markPullRequestReadyForReview" in fields["query"]:
            self.edit(int(fields["variables"]["id"].removeprefix("PR_")), draft=False)
            return 200, {}, {"data": {}}
        if not parts.path.startswith(self.collection):
            return 404, {}, {"message": "Not Found"}
        number = parts.path.removeprefix(self.collection).strip("/")
        if method == "GET" and not number:
            return self._list(dict(parse_qsl(parts.query)))
        if method == "GET" and int(number) <= len(self._pulls):
            return 200, {}, self.show(self._pulls[int(number) - 1])
        if method == "POST" and not number:
            return self._create(*(fields[name] for name in self.create_fields), fields.get("draft", False))
        if method == self.edit_method and number:
            return 200, {}, self.show(self.edit(int(number), **self.changes(fields)))
        return 404, {}, {"message": "Not Found"}

    def _list(self, query):
        state, by_update = self.listing(query)
        pulls = [pull for pull in self._pulls if state in (pull["state"], "all")]
        pulls = [pull for pull in pulls if query.get("search", "") in pull["title"] + pull["body"]]
        pulls.sort(key=lambda pull: pull["updated" if by_update else "number"], reverse=True)
        return self._page(pulls, query)

    def _page(self, pulls, query):
        page = int(query.get("page", 1))
        more = {"Link": f'<{self.url}{self.collection}?page={page + 1}>; rel="next"'}
        shown = [self.show(pull) for pull in pulls[(page - 1) * PAGE : page * PAGE]]
        return 200, more if len(pulls) > page * PAGE else {}, shown

    def _create(self, branch, base, title, body, draft):
        branches = run_git(self.remote, "branch", "--format=%(refname:short)").split()
        duplicate = any(p["branch"] == branch and p["state"] == "open" and not p["fork"] for p in self._pulls)
        if duplicate or not {branch, base} <= set(branches) or not 0 < len(title) < 256 or len(body) > 65536:
            return 422, {}, {"message": "Validation Failed"}
        return 201, {}, self.show(self.edit(self.add(branch, title, body, base)["number"], draft=draft))


class GitHubProject(_Project):
    kind, token_env, repository = "github", "GH_ENTERPRISE_TOKEN", "acme/shop"
    name_field = "full_name"
    path = property(lambda self: f"/api/v3/repos/{self.repository}")
    collection = property(lambda self: f"{self.path}/pulls")
    create_fields = ("head", "base", "title", "body")
    edit_method = "PATCH"

    def listing(self, query):
        return query.get("state", "open"), (query.get("sort"), query.get("direction")) == ("updated", "desc")

    def _search(self, query):
        *terms, head = query["q"].split()
        if terms != [f"repo:{self.repository}", "is:pr", "is:closed", "is:unmerged"]:
            return 422, {}, {"message": "Validation Failed"}
        closed = [pull for pull in self._pulls if pull["state"] == "closed"]
        found = [pull for pull in closed if pull["branch"].startswith(head.removeprefix("head:"))]
        status, headers, shown = self._page(found, query)
        items = [{"number": pull["number"]} for pull in shown]
        return status, headers, {"total_count": len(found), "incomplete_results": False, "items": items}

    def changes(self, fields):
        return {name: fields[name] for name in ("title", "body", "state") if name in fields}

    def show(self, pull):
        return {
            "number": pull["number"],
            "node_id": f"PR_{pull['number']}",
            "draft": pull.get("draft", False),
            "html_url": f"{self.url}/acme/shop/pull/{pull['number']}",
            "state": "open" if pull["state"] == "open" else "closed",
            "merged_at": pull["updated"] if pull["state"] == "merged" else None,
            "updated_at": pull["updated"],
            "title": pull["title"],
            "body": pull["body"] or None,
            "head": {"ref": pull["branch"], "repo": {"id": 2 if pull["fork"] else 1}},
            "base": {"ref": pull["base"], "repo": {"id": 1}},
        }


class GitLabProject(_Project):
    kind, token_env, repository = "gitlab", "GITLAB_TOKEN", "acme/web/shop"
    name_field = "path_with_namespace"
    path = property(lambda self: f"/api/v4/projects/{quote(self.repository, safe='')}")
    collection = property(lambda self: f"{self.path}/merge_requests")
    create_fields = ("source_branch", "target_branch", "title", "description")
    edit_method = "PUT"

    def listing(self, query):
        state = {"opened": "open", "closed": "closed", "all": "all"}[query.get("state", "all")]
        return state, (query.get("order_by"), query.get("sort", "desc")) == ("updated_at", "desc")

    def changes(self, fields):
        closing = {"state": "closed"} if fields.get("state_event") == "close" else {}
        return {"title": fields["title"], "body": fields["description"], **closing}

    def show(self, pull):
        return {
            "id": 9000 + pull["number"],
            "iid": pull["number"],
            "web_url": f"{self.url}/acme/web/shop/-/merge_requests/{pull['number']}",
            "state": "opened" if pull["state"] == "open" else pull["state"],
            "updated_at": pull["updated"].replace("Z", ".081Z"),
            "title": pull["title"],
            "description": pull["body"] or None,
            "source_branch": pull["branch"],
            "target_branch": pull["base"],
            "source_project_id": 2 if pull["fork"] else 1,
            "target_project_id": 1,
        }


@contextmanager
def serving(project_class, bare):
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = project.answer(self.command, self.path, self.headers, json.loads(sent or "{}"))
            if answer == DROP:
                return
            status, headers, reply = answer
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        do_GET = do_POST = do_PATCH = do_PUT = handle_any

        def log_message(self, *args):
            pass

    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", bare], check=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        project = project_class(f"http://127.0.0.1:{server.server_port}", bare)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield project
        finally:
            server.shutdown()
