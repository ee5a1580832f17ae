"""A real Gitea on loopback, with SQLite and one user."""

import os
import pwd
import secrets
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.repos import run_git
from tests.support.tools import require_tool

USER = "maintainer"
_CONFIG = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = bcrypt
[api]
MAX_RESPONSE_ITEMS = 2
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


class GiteaProject:
    """One repository, as its maintainer sees it."""

    def __init__(self, url, token, name, token_with):
        self.token_with = token_with
        self.token = token
        self.env = {"GITEA_TOKEN": token}
        self.config = ""
        self.remote = f"{url}/{USER}/{name}.git"
        self.own_remote = self.remote.replace("://", f"://{USER}:{token}@")
        self._api = f"{url}/api/v1/repos/{USER}/{name}"
        self._headers = {"Authorization": f"token {token}"}
        fields = {"name": name, "private": True}
        httpx.post(
            f"{url}/api/v1/user/repos", json=fields, headers=self._headers, timeout=60
        ).raise_for_status()

    def call(self, method, path, **fields):
        return httpx.request(method, self._api + path, json=fields or None, headers=self._headers, timeout=60)

    def pulls(self):
        pulls = []
        while (reply := self.call("GET", f"/pulls/{len(pulls) + 1}")).is_success:
            pull = reply.json()
            state = "merged" if pull["merged"] else pull["state"]
            pulls.append({**pull, "state": state, "branch": pull["head"]["label"]})
        return pulls

    def edit(self, number, **fields):
        self.call("PATCH", f"/pulls/{number}", **fields).raise_for_status()

    def merge(self, number):
        # Gitea refuses until it has worked out, in the background, that the branch merges.
        wait_for(
            lambda: (
                self.call(
                    "POST", f"/pulls/{number}/merge", Do="squash", delete_branch_after_merge=True
                ).is_success
            )
        )

    def rename(self, name):
        self.call("PATCH", "", name=name).raise_for_status()
        self._api = f"{self._api.rpartition('/')[0]}/{name}"

    def push(self, root, refspec):
        run_git(root, "push", "-q", self.own_remote, refspec)
        # It also learns of a first push in the background.
        wait_for(lambda: not self.call("GET", "").json()["empty"])


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError


@contextmanager
def running_gitea():
    """Yields a function that makes a new repository."""
    program = require_tool("gitea")
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        config = Path(folder, "app.ini")
        config.write_text(_CONFIG.format(port=port, folder=folder))
        how = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": folder, "GITEA_WORK_DIR": folder}}
        account = pwd.getpwuid(os.getuid())
        if account.pw_uid == 0:
            # Gitea refuses to run as root.
            account = pwd.getpwnam("nobody")
            how |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (folder, config):
                os.chown(path, account.pw_uid, account.pw_gid)
        how["env"]["USER"] = account.pw_name
        gitea = [program, "--config", str(config)]

        def admin(*words):
            done = subprocess.run([*gitea, *words], capture_output=True, text=True, **how)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        admin("migrate")
        person = (
            "--username",
            USER,
            "--email",
            "maintainer@example.com",
            "--password",
            secrets.token_hex(12),
        )
        admin("admin", "user", "create", *person, "--must-change-password=false")

        def token_with(scopes):
            options = ("-u", USER, "--token-name", secrets.token_hex(4), "--scopes", scopes, "--raw")
            return admin("admin", "user", "generate-access-token", *options).split()[-1]

        token = token_with("all")
        url = f"http://127.0.0.1:{port}"
        with subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **how) as server:
            try:
                wait_for(lambda: server.poll() is not None or httpx.get(f"{url}/api/v1/version").is_success)
                assert server.poll() is None, "Gitea stopped"
                yield lambda: GiteaProject(url, token, f"shop-{secrets.token_hex(3)}", token_with)
            finally:
                server.kill()
