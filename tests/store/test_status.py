import math

import pytest

from sweeper.records import Patch
from sweeper.store.database import open_reader, open_writer
from sweeper.store.findings import record_check
from sweeper.store.model_patches import record_patch
from sweeper.store.proposals import load_proposals
from sweeper.store.runs import start_run
from tests.support.backlogs import PASSED, check, finding
from tests.support.repos import commit_all, write_files

LOSES_A_NAME = check(lost=("a.py:f",))


def test_what_is_ready_with_and_without_a_jury(backlog):
    cases = {
        "plain": ({}, "ready", "open"),
        "proven": ({"proven": True}, "ready", "ready"),
        "unpatched": ({"checked": None}, "open", "open"),
        "failed": ({"checked": check(7), "proven": True}, "open", "open"),
        "loses": ({"checked": LOSES_A_NAME, "proven": True}, "open", "open"),
        "public": ({"kind": "unused-public", "proven": True}, "open", "open"),
        "gated": ({"refuted": [8], "proven": True}, "refuted", "refuted"),
    }
    findings = [finding(f"a.py:{name}", title=name, **case[0]) for name, case in cases.items()]
    summary = backlog.sweep(*findings)
    assert backlog.column() == {name: case[1] for name, case in cases.items()}
    assert (summary.found, summary.backlog, summary.new, summary.refuted_for_free) == (7, 6, 6, 1)
    assert backlog.column("rank")["gated"] is None
    backlog.sweep(*findings, jury=True)
    assert backlog.column() == {name: case[2] for name, case in cases.items()}


def test_rulings_hold_until_the_code_changes(backlog):
    def night(body):
        names = ("upheld", "refuted", "escalated")
        found = [finding(f"a.py:{name}:{name}{body}", title=name, checked=LOSES_A_NAME) for name in names]
        backlog.sweep(*found, finding("a.py:failed", title="failed", checked=check(4)), jury=True)

    night(1)
    for outcome in ("upheld", "refuted", "escalated"):
        backlog.add("rulings", outcome, outcome=outcome, rule=3, reason="Different jobs")
    backlog.add("rulings", "failed", outcome="upheld")
    assert backlog.column() == {
        "upheld": "ready",
        "refuted": "refuted",
        "escalated": "escalated",
        "failed": "open",
    }
    query = "SELECT refuted_by, rule, evidence, current FROM refutations"
    assert backlog.rows(query) == [
        {"refuted_by": "judge", "rule": 3, "evidence": "Different jobs", "current": True}
    ]
    night(2)
    assert set(backlog.column().values()) == {"open"}
    assert not backlog.rows(query)[0]["current"]


def test_a_ruling_on_the_idea_does_not_ship_a_later_patch(backlog):
    backlog.sweep(finding("a.py:f", checked=None), jury=True)
    backlog.add("rulings", "Remove f", outcome="upheld")
    backlog.sweep(finding("a.py:f"), jury=True)
    assert backlog.only()["status"] == "open"


def test_a_refutation_lapses_when_its_rule_no_longer_applies(backlog):
    backlog.sweep(finding("a.py:f", refuted=[8]))
    backlog.sweep(finding("a.py:f"))
    assert backlog.only()["status"] == "ready"
    assert backlog.rows("SELECT rule, current FROM refutations") == [{"rule": 8, "current": False}]


def test_a_failed_test_run_outlasts_sweeps_and_approval_until_reopened(backlog, cli):
    found = finding("a.py:f")
    backlog.sweep(found)
    key = backlog.only()["id"]
    with open_writer(backlog.db, backlog.root) as db:
        record_check(db, start_run(db, "batch"), key, found.evidence_hash, "tests", check(9))
    backlog.sweep(found)
    assert "is open (approved, but" in cli("approve", key).stdout
    assert "is ready" in cli("reopen", key).stdout


def test_a_models_patch_needs_a_ruling_and_expires_with_its_files(backlog):
    found = finding("a.py:f", checked=check(4), proven=True)
    backlog.sweep(found)
    patch = Patch(
        diff="-x\n", paths=("a.py", "new.py"), check=PASSED, model="some/model", created=("new.py",)
    )
    after = {"a.py": b"\xff\x00\r\n", "new.py": b""}
    key = backlog.only()["id"]
    with open_writer(backlog.db, backlog.root) as db:
        record_patch(db, start_run(db, "implement"), key, found.evidence_hash, patch, after)
    assert [backlog.only()[name] for name in ("status", "check_passed")] == ["open", True]

    backlog.add("rulings", "Remove f", outcome="upheld")
    with open_reader(backlog.db) as db:
        [proposal] = load_proposals(db, ["ready"])
    assert (proposal.finding.patch, proposal.written.after) == (patch, after)
    assert proposal.written.digests == {"a.py": backlog.snapshot().files["a.py"].digest, "new.py": ""}

    write_files(backlog.root, {"a.py": "changed = 1\n"})
    backlog.sweep(found)
    assert [backlog.only()[name] for name in ("status", "patch_model")] == ["open", None]


def test_pull_requests_move_proposals_on(backlog, cli):
    states = {"open": "in_pr", "merged": "gone", "closed": "open", "withdrawn": "ready"}
    findings = [finding(f"a.py:{state}", title=state) for state in states]
    backlog.sweep(*findings)
    backlog.add("pull_requests", "withdrawn", state="open")
    for state in states:
        backlog.add("pull_requests", state, state=state)
    backlog.sweep(*findings)
    assert backlog.column() == states
    assert backlog.column("shippable")["open"]

    cli("reopen", backlog.column("id")["closed"])
    commit_all(backlog.root, "Revert the cleanup")
    backlog.sweep(*findings)
    assert backlog.column() == states | {"merged": "ready", "closed": "ready"}
    assert backlog.column("newness")["merged"] == "returned"


def test_priority_is_the_product_of_its_columns(backlog):
    for number in range(2):
        write_files(backlog.root, {"b.py": f"x = {number}\n"})
        commit_all(backlog.root)
    backlog.sweep(
        finding("a.py:f", "b.py:f", kind="duplicate-function", checked=check(lines=15), strength=0.9),
        finding("b.py:g", checked=None, lines_saved=7),
    )
    delete, merge = backlog.rows("FROM backlog")
    assert [merge[name] for name in ("size_factor", "commits", "churn", "files_touched")] == [4, 3, 1.5, 2]
    assert merge["priority"] == pytest.approx(4 * 1.5 * 0.5 * 0.9**5 / math.sqrt(2))
    assert [delete[name] for name in ("rank", "commits", "churn", "priority")] == [1, 3, 1, 1.5]


def test_a_file_that_two_jurors_flag_moves_up_and_further_across_families(backlog):
    sites = ("a.py:alone", "b.py:kin", "lib/c.py:strangers", "lib/c.py:neighbour")
    backlog.sweep(*(finding(site, title=site.split(":")[1]) for site in sites), jury=True)
    for title, juror, family in [
        ("alone", "one", "x"),
        ("kin", "one", "x"),
        ("kin", "two", "x"),
        ("strangers", "one", "x"),
        ("neighbour", "three", "y"),
    ]:
        backlog.add("authors", title, juror=juror, family=family)
    for title, juror, verdict in [
        ("alone", "two", "approve"),
        ("alone", "three", "approve"),
        ("strangers", "two", "approve"),
        ("strangers", "three", "reject"),
    ]:
        backlog.add("opinions", title, juror=juror, verdict=verdict)
    assert backlog.column("agreement") == {"alone": 1, "kin": 1.25, "strangers": 1.5, "neighbour": 1.5}
    assert backlog.rows("SELECT path, best_rank FROM promoted_files") == [
        {"path": "lib/c.py", "best_rank": 1},
        {"path": "b.py", "best_rank": 3},
    ]
    assert backlog.rows("SELECT proposals, agreed FROM juror_agreement") == [{"proposals": 2, "agreed": 1}]

    backlog.add("rulings", "neighbour", outcome="refuted")
    assert backlog.rows("SELECT path FROM promoted_files") == [{"path": "b.py"}]


def test_an_upheld_ruling_replaces_the_analyzers_guess(backlog):
    merge = finding("a.py:f", "a.py:g", kind="duplicate-function", title="merge", strength=0.4)
    backlog.sweep(merge, finding("b.py:os", kind="unused-import", title="import", strength=0.9), jury=True)
    assert backlog.column("rank") == {"import": 1, "merge": 2}
    backlog.add("rulings", "merge", outcome="upheld")
    assert backlog.column("rank") == {"merge": 1, "import": 2}
    assert backlog.column("strength") == {"merge": 1, "import": 0.9}


@pytest.mark.parametrize("view", ["proposals", "backlog"])
@pytest.mark.parametrize(
    ("joined", "columns"),
    [
        ("sites", "path, symbol, start_line, end_line"),
        ("refutations", "rule, evidence, outcome"),
        ("diff_checks", "rule, evidence, outcome"),
    ],
)
def test_the_main_columns_need_no_table_name_in_a_join(backlog, view, joined, columns):
    backlog.sweep(finding("a.py:f"))
    own = "id, kind, status, title, rank, priority, lines_saved"
    assert (
        len(backlog.rows(f"SELECT {own}, {columns} FROM {view} LEFT JOIN {joined} ON proposal_id = id")) == 1
    )
