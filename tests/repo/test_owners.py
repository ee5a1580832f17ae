import pytest

from sweeper.repo.owners import read_owners
from tests.support.repos import make_repo, run_git, write_files

GITHUB = r"""
* @all
# A comment
/app/ @app a@example.com # Not @this
/app/free.py
docs/* @docs
my\ files/ @me
!setup.py @negation
[ab].py @range
"""
ON_GITHUB = {
    "setup.py": "@all",
    "a.py": "@all",
    "app/deep/a.py": "@app a@example.com",
    "app/free.py": "",
    "docs/conf.py": "@docs",
    "docs/ext/a.py": "@all",
    "my files/a.py": "@me",
}
GITLAB = r"""
* @all
!generated/

[Payments][2] @pay
/pay/
!/pay/**/old_*.py
/pay/old_till.py @too-late
models/db.py @data # Ask @them

^[Docs]
/docs/* @docs
/tools @file-only
my\ files/ @me

[PAYMENTS]
/pay/cards.py @@maintainer
"""
ON_GITLAB = {
    "setup.py": "@all",
    "app/generated/deep/a.py": "",
    "pay/deep/a.py": "@all @pay",
    "pay/generated/a.py": "@pay",
    "pay/old_till.py": "@all",
    "pay/cards.py": "@all @@maintainer",
    "app/models/db.py": "@all @data @them",
    "app/mymodels/db.py": "@all",
    "docs/conf.py": "@all @docs",
    "docs/ext/a.py": "@all",
    "tools/a.py": "@all",
    "my files/a.py": "@all @me",
}
GITEA = r"""
.*\\.py @python # Not @this
docs/(en|fr)/[^/]* @org/docs
!app/.* @outside
my\ files/.* @me
(unclosed @nobody
"""
ON_GITEA = {
    "app/a.py": "@python",
    "app/apy": "",
    "docs/en/conf.py": "@python @org/docs @outside",
    "app/docs/en/conf.py": "@python",
    "my files/a.py": "@python @outside @me",
}


def owners(root, paths):
    owners_of = read_owners(root)
    return {path: " ".join(owners_of(path)) for path in paths}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("place", "text", "expected"),
    [
        (".github/CODEOWNERS", GITHUB, ON_GITHUB),
        (".gitlab/CODEOWNERS", GITLAB, ON_GITLAB),
        ("CODEOWNERS", GITLAB, ON_GITLAB),
        (".gitea/CODEOWNERS", GITEA, ON_GITEA),
        (".forgejo/CODEOWNERS", GITEA, ON_GITEA),
        ("docs/CODEOWNERS", GITEA, ON_GITEA),
    ],
    ids=["github", "gitlab", "gitlab by syntax", "gitea", "forgejo", "gitea by syntax"],
)
def test_each_forges_rules(tmp_path, place, text, expected, encoding):
    write_files(tmp_path, {place: text.replace("\n", "\r\n").encode(encoding)})
    assert owners(tmp_path, expected) == expected


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("git@github.com:gitlab/shop.git", "@hub"),
        ("https://github:pw@gitlab.example.com/a/shop.git", "@lab"),
        ("ssh://git@codeberg.org/a/shop", "@tea"),
    ],
)
def test_the_origin_chooses_among_several_forges_files(tmp_path, origin, expected):
    files = {".github/CODEOWNERS": "* @hub", ".gitlab/CODEOWNERS": "* @lab", ".gitea/CODEOWNERS": ".* @tea"}
    root = make_repo(tmp_path, files)
    run_git(root, "remote", "add", "origin", origin)
    assert read_owners(root)("a.py") == (expected,)


def test_an_expression_that_backtracks_without_end_is_passed_over(tmp_path):
    write_files(tmp_path, {".gitea/CODEOWNERS": "(a|aa)+ @slow\n.* @all"})
    assert read_owners(tmp_path)("a" * 200 + ".py") == ("@all",)
