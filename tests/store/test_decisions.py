import json
import shutil

import pytest

from sweeper.store.database import open_reader
from sweeper.store.decision_file import FILE
from sweeper.store.sweeps import identify
from tests.support.backlogs import Backlog, check, finding
from tests.support.repos import commit_all, run_git, write_files


def lose_database(backlog):
    shutil.rmtree(backlog.db.parent)


def test_a_dismissal_survives_a_lost_database_a_rename_an_edit_and_a_new_copy(backlog, cli):
    backlog.sweep(finding("a.py:f:X", "b.py:f:X", kind="duplicate-function"))
    key = backlog.only()["id"]
    cli("dismiss", key[:4], "--reason", 'They "differ"\nsoon')
    (backlog.root / "a.py").rename(backlog.root / "z.py")
    commit_all(backlog.root)
    lose_database(backlog)
    backlog.sweep(finding("z.py:f:Y", "b.py:f:Y", "lib/c.py:f:Y", kind="duplicate-function"))
    after = backlog.only()
    assert (after["id"], after["status"], after["dismissed_because"]) == (
        key,
        "dismissed",
        'They "differ"\nsoon',
    )


def test_a_dismissal_reaches_a_database_that_named_the_proposal_differently(backlog, cli, tmp_path):
    other = Backlog(backlog.root, tmp_path / "other.duckdb")
    other.sweep(finding("a.py:f", "b.py:f", kind="duplicate-function"))
    trio = finding("a.py:f", "b.py:f", "lib/c.py:f", kind="duplicate-function")
    backlog.sweep(trio)
    cli("dismiss", backlog.only()["id"], "--reason", "no")
    other.sweep(trio)
    assert other.only()["id"] != backlog.only()["id"]
    assert other.only()["status"] == "dismissed"

    cli("reopen", other.only()["id"], "--db", other.db)
    backlog.sweep(trio)
    assert backlog.only()["status"] == "ready"


def test_a_dismissed_import_neither_hides_the_next_one_nor_is_deleted_with_it(backlog, cli):
    backlog.sweep(finding("a.py:readline", kind="unused-import", proven=True))
    key = backlog.only()["id"]
    cli("dismiss", key, "--reason", "For its side effect")
    both = finding("a.py:os", "a.py:readline::2", kind="unused-import", proven=True)
    for lost in (False, False, True):
        if lost:
            lose_database(backlog)
        backlog.sweep(both)
        assert backlog.rows(
            "SELECT symbol, id = ? AS old, status, has_patch FROM proposals JOIN sites ON id = proposal_id"
            " ORDER BY symbol",
            key,
        ) == [
            {"symbol": "os", "old": False, "status": "open", "has_patch": False},
            {"symbol": "readline", "old": True, "status": "dismissed", "has_patch": False},
        ]
    with open_reader(backlog.db) as db:
        assert identify(db, [both]) == [None]


def test_what_only_dismissed_code_uses_is_kept_with_it(backlog, cli):
    backlog.sweep(finding("a.py:hook"), finding("a.py:helper", "a.py:inner"))
    cli("dismiss", backlog.column("id")["Remove hook"], "--reason", "Called by name")
    backlog.sweep(finding("a.py:hook", "a.py:helper", "a.py:inner"))
    assert sorted(backlog.column().values()) == ["dismissed", "gone"]


def test_a_dismissed_public_name_stays_dismissed_as_dead_code(backlog, cli):
    backlog.sweep(finding("a.py:api", kind="unused-public"))
    cli("dismiss", backlog.only()["id"], "--reason", "Customers call it")
    backlog.sweep(finding("a.py:api"))
    assert [backlog.only()[name] for name in ("kind", "status")] == ["dead-code", "dismissed"]


def test_dismissed_copies_stay_dismissed_when_they_share_only_a_block(backlog, cli):
    backlog.sweep(finding("a.py:f:X", "b.py:g:X", kind="duplicate-function"))
    cli("dismiss", backlog.only()["id"], "--reason", "They are diverging")
    backlog.sweep(finding("a.py:f:Y", "b.py:g:Y", kind="duplicate-block"))
    assert [backlog.only()[name] for name in ("kind", "status")] == ["duplicate-block", "dismissed"]


def test_an_approval_is_of_the_code_that_was_seen(backlog, cli):
    def public(body):
        return finding(f"a.py:f:{body}", checked=check(lost=("a.py:f",)))

    backlog.sweep(public("X"), jury=True)
    backlog.add("rulings", "Remove f", outcome="refuted")
    assert "is ready" in cli("approve", backlog.only()["id"]).stdout
    lose_database(backlog)
    backlog.sweep(public("X"), jury=True)
    assert [backlog.only()[name] for name in ("status", "acceptance_rate")] == ["ready", 3 / 5]
    backlog.sweep(public("Y"), jury=True)
    assert backlog.only()["status"] == "open"


def test_a_family_covers_later_members_and_allows_exceptions(backlog, cli):
    findings = [
        finding("lib/c.py:f", title="member"),
        finding("a.py:g", title="elsewhere"),
        finding("lib/c.py:h", "a.py:h", title="across"),
        finding("lib/c.py:os", kind="unused-import", title="import"),
        finding("lib/c.py:later", title="later"),
    ]

    def dismissed():
        return {title for title, status in backlog.column().items() if status == "dismissed"}

    backlog.sweep(*findings[:-1])
    cli("dismiss", "--kind", "dead-code", "--path", "./lib/", "--reason", "Frozen")
    backlog.sweep(*findings)
    assert dismissed() == {"member", "later"}
    assert backlog.column("acceptance_rate")["elsewhere"] == 2 / 5
    cli("reopen", backlog.column("id")["member"])
    assert dismissed() == {"later"}
    cli("reopen", "--kind", "dead-code", "--path", "lib")
    assert dismissed() == set()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_edited_by_hand(backlog, cli, encoding):
    findings = [finding(f"a.py:{name}", title=name) for name in "fgh"]
    backlog.sweep(*findings)
    ids = backlog.column("id")
    cli("dismiss", ids["f"], "--reason", "Its line will be deleted")
    line = json.dumps({"reason": "Là", "decision": "dismiss", "id": ids["g"]}, ensure_ascii=False)
    write_files(backlog.root, {FILE: f"# Ask first\r\n{line}\r\n\r\n".encode(encoding)})
    backlog.sweep(*findings)
    assert backlog.column("dismissed_because") == {"f": None, "g": "Là", "h": None}

    cli("dismiss", ids["h"], "--reason", "no")
    assert f"# Ask first\r\n{line}\r\n".encode() in (backlog.root / FILE).read_bytes()


def test_a_missing_file_loses_nothing_while_the_database_stands(backlog, cli):
    findings = [finding("a.py:f"), finding("a.py:g")]
    backlog.sweep(*findings)
    first, second = backlog.column("id").values()
    cli("dismiss", first, "--reason", "no")
    run_git(backlog.root, "clean", "-fd")
    backlog.sweep(*findings)
    cli("dismiss", second, "--reason", "no")
    assert set(backlog.column().values()) == {"dismissed"}
    assert len((backlog.root / FILE).read_text().splitlines()) == 2


def test_decisions_made_on_two_branches_merge(backlog, cli, tmp_path):
    findings = [finding("a.py:f"), finding("a.py:g")]
    backlog.sweep(*findings)
    shutil.copy(backlog.db, theirs := tmp_path / "theirs.duckdb")
    for branch, key, db in zip(
        ("one", "two"), backlog.column("id").values(), (theirs, backlog.db), strict=True
    ):
        run_git(backlog.root, "checkout", "-q", "-b", branch, "main")
        cli("dismiss", key, "--reason", branch, "--db", db)
        commit_all(backlog.root)
    run_git(backlog.root, "merge", "--no-edit", "one")
    backlog.sweep(*findings)
    assert set(backlog.column("dismissed_because").values()) == {"one", "two"}


def test_mistakes_are_named_and_change_nothing(backlog, cli):
    backlog.sweep(finding("a.py:f", refuted=[8]))
    key, before = backlog.only()["id"], backlog.db.read_bytes()
    for arguments, exits, said in [
        (["dismiss", "zzzz", "--reason", "x"], 1, "No proposal"),
        (["dismiss", key, "", "--reason", "x"], 1, "too short"),
        (["dismiss", key, "--reason", " "], 2, "Say why"),
        (["dismiss", "--reason", "x"], 2, "Give either"),
        (["dismiss", "--kind", "dead", "--reason", "x"], 1, "no kind 'dead'"),
        (["dismiss", "--path", "typo", "--reason", "x"], 1, "Nothing matches"),
        (["dismiss", key, "--reason", "x", "--db", "absent.duckdb"], 1, "no database"),
        (["approve", key], 1, "non-negotiable"),
        (["reopen", key], 1, "no decision"),
        (["reopen", "--kind", "dead-code"], 1, "not dismissed"),
    ]:
        assert said in cli(*arguments, exits=exits).stderr
    assert not run_git(backlog.root, "status", "--porcelain")

    for line, said in [("<<<<<<< HEAD", "merge conflict"), ('{"id": "x", "decision": "drop"}', "'drop'")]:
        write_files(backlog.root, {FILE: f"# fine\n{line}\n"})
        error = cli("dismiss", key, "--reason", "x", exits=1).stderr
        assert "line 2" in error and said in error
    assert backlog.db.read_bytes() == before
