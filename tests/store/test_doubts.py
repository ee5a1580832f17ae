"""Doubts in the database, and what a yes or a no covers."""

import json
import random
import shutil

import pytest
from msgspec.structs import replace

from sweeper.records import Patch
from sweeper.store.database import open_writer
from sweeper.store.findings import record_check
from sweeper.store.jury import Answers
from sweeper.store.model_patches import recheck_model_patches, record_patch
from sweeper.store.patches import edited_lines
from sweeper.store.runs import start_run
from sweeper.work import show_diff
from tests.support.backlogs import PASSED, check, deletion, doubt, finding
from tests.support.repos import write_files


def doubted(*keys, line=1, **fields):
    return finding("a.py:f", checked=check(doubts=[doubt(key, line=line) for key in keys]), **fields)


def state(backlog):
    row = backlog.only()
    return row["status"], row["held_by"]


def add_model_patch(backlog, checked=PASSED, **more):
    row = backlog.only()
    patch = Patch(diff=deletion("a.py", "better"), paths=("a.py",), check=checked, model="some/model")
    with open_writer(backlog.db, backlog.root) as db:
        record_patch(
            db, start_run(db, "sweep"), row["id"], row["evidence_hash"], patch, {"a.py": b""}, **more
        )
    return patch


def test_doubts_are_a_list_and_follow_the_latest_sweep(backlog):
    for found, doubts, status in [
        (finding("a.py:f", checked=None), None, "open"),
        (doubted(), [], "ready"),
        (doubted("f", proven=True), ["`f` is named in `b.py:1`."], "open"),
        (doubted("f", line=7), ["`f` is named in `b.py:7`."], "open"),
        (doubted(), [], "ready"),
    ]:
        backlog.sweep(found)
        assert backlog.rows("SELECT doubts, status FROM backlog") == [{"doubts": doubts, "status": status}]


def test_a_shifted_doubt_gives_a_patch_that_failed_its_tests_no_second_try(backlog):
    backlog.sweep(found := doubted("f"))
    key = backlog.only()["id"]
    with open_writer(backlog.db, backlog.root) as db:
        record_check(db, start_run(db, "batch"), key, found.evidence_hash, "tests", check(9))
    backlog.sweep(doubted("f", line=7))
    assert state(backlog) == ("open", "failed-check")


@pytest.mark.parametrize("by", ["person", "judge"])
def test_a_yes_survives_line_shifts_but_not_a_new_doubt_or_patch(backlog, cli, by):
    backlog.sweep(doubted("f", "g"), jury=True)
    if by == "person":
        assert "Accepted doubt: `g` is named" in cli("approve", backlog.only()["id"]).stdout
        shutil.rmtree(backlog.db.parent)
    else:
        backlog.add("rulings", "Remove f", outcome="upheld", answered_keys=["f", "g"])
    for found, status in [
        (doubted("f", "g", line=9, diff=deletion("a.py", "f", line=3).replace("kept", "other")), "ready"),
        (doubted("f"), "ready"),
        (doubted("f", "h"), "open"),
        (doubted("f", diff=deletion("a.py", "f") + "-import os\n"), "open"),
        (doubted("f", diff=deletion("b.py", "f")), "open"),
        (finding("a.py:f", checked=check(lost=("a.py:f",))), "open"),
    ]:
        backlog.sweep(found, jury=True)
        row = backlog.only()
        assert row["status"] == status
        assert (row["approved"] or row["ruling"] == "upheld") == (status == "ready")


def test_an_upheld_removal_waits_while_one_doubt_has_no_answer(backlog):
    backlog.sweep(doubted("f", "g"), jury=True)
    backlog.add("rulings", "Remove f", outcome="upheld", answered_keys=["f"])
    assert (state(backlog), backlog.only()["awaits_approval"]) == (("open", "doubts"), True)


def test_an_approval_given_without_a_patch_ships_none(backlog, cli):
    backlog.sweep(finding("a.py:f", kind="unused-public", checked=None))
    key = backlog.only()["id"]
    assert "needs a yes of its own" in cli("approve", key).stdout
    backlog.sweep(finding("a.py:f", kind="unused-public"))
    assert state(backlog) == ("open", "public-name")
    assert "An earlier approval does not cover" in cli("show", key).stdout


def test_the_approval_of_a_models_patch_does_not_pass_to_the_patch_that_was_sent_back(backlog, cli):
    backlog.sweep(finding("a.py:f"), jury=True)
    backlog.add("rulings", "Remove f", outcome="rework")
    add_model_patch(backlog, check(doubts=[doubt("f")], removes=False))
    assert state(backlog) == ("open", "doubts")
    assert "is ready" in cli("approve", backlog.only()["id"]).stdout
    write_files(backlog.root, {"a.py": "changed = 1\n"})
    backlog.sweep(finding("a.py:f"))
    assert state(backlog) == ("open", "objection")


def test_a_patch_that_was_sent_back_stays_so_when_it_returns(backlog):
    first, second = (finding("a.py:f", diff=deletion("a.py", name)) for name in "fg")
    backlog.sweep(first, jury=True)
    backlog.add("rulings", "Remove f", outcome="rework")
    backlog.sweep(second, jury=True)
    assert state(backlog) == ("open", "no-ruling")
    backlog.add("rulings", "Remove f", outcome="upheld")
    backlog.sweep(first)
    assert state(backlog) == ("open", "objection")


def test_a_models_patch_is_verified_again_by_every_sweep(backlog):
    backlog.sweep(finding("a.py:f", checked=None), jury=True)
    backlog.add("rulings", "Remove f", outcome="upheld")
    patch = add_model_patch(backlog, check(doubts=[doubt("f")]), answers=Answers(("f",), ("Harmless.",)))
    for checked, reason in [
        (check(doubts=[doubt("f", line=5)]), None),
        (check(doubts=[doubt("f"), doubt("g")]), "doubts"),
        (check(7), "failed-check"),
        (check(), None),
    ]:
        with open_writer(backlog.db, backlog.root) as db:
            recheck_model_patches(db, lambda *_, checked=checked: replace(patch, check=checked))
        row = backlog.only()
        assert (row["held_by"], row["doubts"]) == (reason, [d.text for d in checked.verification.doubts])


def test_every_command_gives_the_doubts_or_what_was_shown(backlog, cli):
    differs = replace(doubt("f"), diff="-a > b\n+a >= b\x1b[2J\n")
    summary = backlog.sweep(finding("a.py:f", checked=check(doubts=[differs])), finding("b.py:g"))
    assert (summary.ready, summary.to_approve, summary.doubted) == (1, 1, 1)
    ids = backlog.column("id")
    shown = cli("show", ids["Remove f"]).stdout
    assert "+a >= b\\x1b[2J" in shown and f"To ship it: `sweeper approve {ids['Remove f']}`" in shown
    assert "Nothing names it." in cli("show", ids["Remove g"]).stdout
    assert [row["doubts"] for row in json.loads(cli("backlog", "--format", "json").stdout)] == [
        [differs.text],
        [],
    ]
    exports = [cli("export", form).stdout for form in ("markdown", "sarif", "json", "csv")]
    assert all(differs.text in text for text in (shown, cli("triage", input="q\n").stderr, *exports))


def test_a_closed_pull_request_is_one_no_to_its_patches(backlog, cli):
    findings = [finding(f"a.py:{name}", title=name, strength=0.4 if name == "h" else 1) for name in "fgh"]
    backlog.sweep(*findings)
    cli("approve", backlog.column("id")["h"])
    for name in "fgh":
        backlog.add("pull_requests", name, number=41, url="https://forge.test/41", state="closed")
    assert set(backlog.column("held_by").values()) == {"closed-pr"}
    assert set(backlog.column().values()) == {"open"}
    assert backlog.column("acceptance_rate")["f"] == 2 / 5
    assert "Nothing waits" in cli("triage").stderr
    assert "sweeper reopen --pr 41" in cli("show", backlog.column("id")["f"]).stdout

    backlog.sweep(finding("a.py:f", title="f", diff=deletion("a.py", "better")), *findings[1:])
    assert backlog.column() == {"f": "ready", "g": "open", "h": "open"}
    assert "No patch is held back" in cli("reopen", "--pr", 42, exits=1).stderr
    cli("reopen", "--pr", 41)
    assert set(backlog.column().values()) == {"ready"}


def test_edited_lines_are_exactly_those_that_a_diff_removes():
    chance = random.Random(1)
    for _ in range(200):
        old = [f"{chance.choice(['x', '-- a/', '@@ -', '++ b/'])}{n}\n" for n in range(1, 30)]
        removed = set(chance.sample(range(1, 30), chance.randint(1, 6)))
        new = [line + "new\n" * (chance.random() < 0.1) for n, line in enumerate(old, 1) if n not in removed]
        before = {path: ("".join(old).encode(), b"") for path in ("a.py", "b c.py")}
        edits = list(edited_lines(show_diff(before, dict.fromkeys(before, "".join(new).encode()))))
        assert {(e["path"], n) for e in edits for n in range(e["first_line"], e["last_line"] + 1)} == {
            (path, n) for path in before for n in removed
        }
