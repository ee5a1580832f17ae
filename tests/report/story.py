"""Three nights of a small shop, through the real commands: pull requests, a jury and a model's patch."""

from sweeper.config.loading import user_file
from sweeper.store.database import open_writer
from tests.council.test_implementer import GOOD, TAGS, script_of
from tests.support.backlogs import Backlog
from tests.support.batches import module, sweeper
from tests.support.benches import Desk
from tests.support.forges import GitHubProject, serving
from tests.support.jurors import full_bench
from tests.support.model_server import ModelServer
from tests.support.repos import commit_all, run_git, write_files

NAMES = ("cart", "stock", "tax", "till", "wrap", "zone")
FILES = {f"shop/{name}.py": module(name) for name in NAMES} | {
    "shop/__init__.py": "".join(f"from .{name} import {name} as {name}\n" for name in NAMES),
    "sweeper.toml": "[batch]\nmax_proposals = 1\n",
    "CODEOWNERS": "shop/ @acme/shop\napp/ @acme/app\n",
    "broken.py": "def (:\n",
}
SECOND_NIGHT = {
    "app/__init__.py": "",
    "app/tags.py": TAGS,
    "main.py": "from app.tags import merge\n\nprint(merge([1], [2]))\n",
}


def play(tmp_path, patch):
    """Return the backlog after the last night, which reads two uncommitted files."""
    patch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    desk = Desk(tmp_path, patch, FILES)
    root = desk.root
    backlog = Backlog(root)

    def id_of(name):
        return backlog.rows("SELECT id FROM proposals WHERE home = ?", f"shop/{name}.py")[0]["id"]

    # cart is merged, stock's pull request is closed, tax's stays open, and till is dismissed.
    with serving(GitHubProject, tmp_path / "bare") as project:
        run_git(root, "remote", "add", "origin", project.remote)
        project.push(root, "main")
        write_files(user_file().parent, {user_file().name: project.config + "[batch]\nmax_open_prs = 3\n"})
        patch.setenv(project.token_env, project.token)
        sweeper("sweep")
        sweeper("dismiss", id_of("till"), "--reason", "The old tills call it")
        sweeper("batch", "--open-prs")
        project.merge(1)
        project.edit(2, state="closed")
        run_git(root, "pull", "-q", "origin", "main")
        write_files(user_file().parent, {user_file().name: project.config + "[batch]\nmax_open_prs = 1\n"})
        sweeper("batch", "--open-prs")

    # A juror raises a proposal in app/tags.py, and the implementer writes its patch.
    write_files(root, SECOND_NIGHT)
    commit_all(root)
    with ModelServer(script_of(GOOD)) as server:
        desk.configure(full_bench(server, implementer=server.seat("anthropic", "writer")))
        sweeper("sweep")

    # wrap is fixed by hand, and zone's dead function gets a public name, so its removal takes a yes.
    write_files(
        root, {"shop/wrap.py": "def wrap():\n    return 'wrap'\n", "shop/zone.py": module("zone", "old")}
    )
    sweeper("sweep", "--no-jury")
    with open_writer(backlog.db, root) as db:
        nights_ago = "(SELECT count(*) FROM sweeps WHERE run_id > runs.id)::INTEGER"
        db.execute(f"UPDATE runs SET started_at = started_at - to_days({nights_ago})")
    return backlog
