from contextlib import chdir

from tests.support.batches import branches, query, sweeper
from tests.support.forges import on
from tests.support.repos import run_git

SETTINGS = """\
DATABASE = {
    "password": "correct-horse",
    "url": "postgres://shop:battery-staple@db/shop",
    "host": "db.internal",
    "port": 5432,
    "name": "shop",
    "timeout": 30,
}
"""


@on("github")
def test_no_password_reaches_a_pull_request_or_a_commit_message(project, start):
    text = "".join(
        SETTINGS.replace("DATABASE", name) + f"print({name})\n" for name in ("MAIN", "JOBS", "WEB")
    )
    root = start(["cart"], "", **{"shop/local_settings.py": text})
    [(proposal,)] = query(root, "SELECT id FROM backlog WHERE kind = 'shared-config'")
    with chdir(root):
        sweeper("approve", proposal)
    sweeper("batch", root, "--open-prs")
    [pull] = [pull for pull in project.pulls() if proposal in pull["body"]]
    published = pull["title"] + pull["body"] + run_git(root, "log", "--format=%B", *branches(root))
    assert "horse" not in published and "staple" not in published
