import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.config.analysis import PathSettings
from sweeper.jury.implementer.edits import Edit, edit_lines
from sweeper.jury.workspace import Workspace
from sweeper.repo.snapshot import snapshot_of
from sweeper.store.database import cache_dir, default_path
from sweeper_analyzers.candidates import Declined
from tests.support.benches import Desk
from tests.support.councillors import PLANS, fair, is_council
from tests.support.jurors import agreeable, full_bench, holdings, role_of, votes
from tests.support.model_server import Fault, ModelServer
from tests.support.repos import commit_all, run_git, write_files

TAGS = """\
def _unique(items):
    return list(dict.fromkeys(items))


def _without_repeats(items):
    kept = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept


def merge(own, inherited):
    return _unique(own), _without_repeats(inherited)


def spare():
    return 1
"""
RAISED = {
    "title": "Two ways to drop repeats",
    "why": "They do one job.",
    "change": "consolidate",
    "sites": [
        {"path": "app/tags.py", "first_line": 1, "last_line": 2, "quote": "dict.fromkeys(items)"},
        {"path": "app/tags.py", "first_line": 5, "last_line": 10, "quote": "kept.append(item)"},
    ],
    "lines_saved": 6,
}


def edit(first, last, text="", path="app/tags.py"):
    return {"path": path, "first_line": first, "last_line": last, "text": text}


def draft(*edits):
    return {"lookups": [], "explanation": "One is enough.", "edits": list(edits)}


GOOD = draft(edit(5, 12), edit(14, 14, "    return _unique(own), _unique(inherited)"))
LEAVES_A_CALLER = draft(edit(5, 12))


def is_writing(request):
    return "edits" in request.schema["properties"]


def is_reviewing(request):
    return "A model wrote this patch" in request.text


def script_of(*drafts, review=agreeable):
    """A juror raises a proposal that no codemod can fix, and the implementer answers with these drafts."""

    def script(request):
        if is_writing(request):
            return drafts[min(request.text.count("Refused:"), len(drafts) - 1)]
        if is_reviewing(request):
            return review(request)
        if request.model == "alpha" and role_of(request) == "juror" and "Two ways" not in request.text:
            may_raise = "raised" in request.schema["properties"]
            return votes(request, raised=[RAISED]) if may_raise else votes(request, "abstain")
        return agreeable(request)

    return script


@pytest.fixture
def desk(tmp_path, monkeypatch):
    files = {"app/__init__.py": "", "main.py": "from app.tags import merge\n\nprint(merge([1], [2]))\n"}
    return Desk(tmp_path, monkeypatch, files | {"app/tags.py": TAGS.replace("\n", "\r\n")})


def sweep(desk, server, writer="writer", **bench):
    desk.configure(full_bench(server, implementer=writer and server.seat("anthropic", writer), **bench))
    return desk.run("sweep")


def standing(desk):
    [row] = desk.sql("SELECT status, patch_model FROM proposals WHERE kind = 'semantic'")
    return row


def assert_the_next_night_is_free(desk, server):
    shutil.rmtree(cache_dir(default_path(desk.root)))
    server.requests.clear()
    sweep(desk, server)
    assert server.requests == []


def test_the_implementer_is_given_the_plan_that_a_council_chose(desk):
    def script(request):
        if "holdings" in request.schema["properties"] and "Two ways" in request.text:
            return holdings(request, "upheld" if is_reviewing(request) else "council")
        return fair(request) if is_council(request) else script_of(GOOD)(request)

    with ModelServer(script) as server:
        sweep(desk, server)
    assert PLANS["beta"] in server.asked("writer")[0].text
    assert standing(desk) == ("open", "anthropic/writer")


def test_a_checked_and_reviewed_patch_is_marked_and_ships(desk):
    with ModelServer(script_of(GOOD)) as server:
        sweep(desk, server)
        reviews = [request for request in server.requests if is_reviewing(request)]
        assert sorted(request.model for request in reviews) == ["beta", "gamma", "judge"]
        assert all("+    return _unique(own), _unique(inherited)" in request.text for request in reviews)
        # The two functions differ on items that cannot be hashed.
        assert standing(desk) == ("open", "anthropic/writer")
        assert desk.sql("SELECT sum(charged_tokens) FROM calls") == [(server.tokens,)]
        assert_the_next_night_is_free(desk, server)

    [(spare,)] = desk.sql("SELECT id FROM proposals WHERE kind != 'semantic'")
    desk.run("dismiss", spare, "--reason", "Kept.")
    [(merge,)] = desk.sql("SELECT id FROM proposals WHERE kind = 'semantic' AND held_by = 'doubts'")
    desk.run("approve", merge)
    desk.run("batch")
    branch = run_git(desk.root, "branch", "--list", "sweeper/*")
    run_git(desk.root, "merge", "-q", branch)
    lines = TAGS.replace("_without_repeats(inherited)", "_unique(inherited)").split("\n")
    assert (desk.root / "app/tags.py").read_bytes() == "\r\n".join(lines[:4] + lines[12:]).encode()


def sends_back(rewritten):
    def script(request):
        if is_writing(request):
            return rewritten
        is_first_vote = "votes" in request.schema["properties"] and not is_reviewing(request)
        return votes(request, "rework") if is_first_vote else agreeable(request)

    return script


def test_the_patch_that_was_sent_back_does_not_get_a_second_hearing(desk):
    with ModelServer(sends_back(draft(edit(15, 18)))) as server:
        sweep(desk, server)
        assert not any(map(is_reviewing, server.requests))
        assert_the_next_night_is_free(desk, server)
    assert desk.sql("SELECT status, rejections FROM backlog") == [("open", 3)]


def test_a_patch_that_is_sent_back_stays_open_until_the_implementer_writes_a_better_one(desk):
    state = "SELECT status, ruling, patch_model FROM backlog"
    with ModelServer(sends_back(draft(edit(16, 18)))) as server:
        assert "It kept 1 more, but not their patches." in sweep(desk, server, writer=None).stderr
        assert desk.sql(state) == [("open", "rework", None)]
        [(spare,)] = desk.sql("SELECT id FROM backlog")
        assert "wants this cleanup, but not this patch" in desk.run("show", spare).stdout
        desk.run("batch")
        assert not run_git(desk.root, "branch", "--list", "sweeper/*")

        sweep(desk, server)
        assert "sent a patch back: Having read the code" in server.asked("writer")[0].text
        assert "An earlier patch was sent back: Having read" in server.asked("judge")[0].text
        assert desk.sql(state) == [("ready", "upheld", "anthropic/writer")]
        assert_the_next_night_is_free(desk, server)
    desk.run("batch")
    run_git(desk.root, "merge", "-q", run_git(desk.root, "branch", "--list", "sweeper/*"))
    assert "spare" not in (desk.root / "app/tags.py").read_text()


def test_a_models_patch_gains_a_doubt_when_another_file_names_its_code(desk):
    with ModelServer(sends_back(draft(edit(16, 18)))) as server:
        sweep(desk, server)
    assert desk.sql("SELECT status, patch_model FROM backlog") == [("ready", "anthropic/writer")]
    write_files(desk.root, {"jobs.xyz": "run spare\n"})
    desk.run("sweep", "--no-jury")
    [(held_by, doubts)] = desk.sql("SELECT held_by, doubts FROM backlog WHERE patch_model IS NOT NULL")
    assert held_by == "doubts" and any("jobs.xyz:1" in doubt for doubt in doubts)


def test_it_is_not_paid_to_remove_an_import_that_the_diff_check_would_keep(tmp_path, monkeypatch):
    files = {
        "app/a.py": "import toolkit\n\nSIZE = 1\n",
        "main.py": "import toolkit\nfrom app.a import SIZE\n\ntoolkit.run(SIZE)\n",
    }
    desk = Desk(tmp_path, monkeypatch, files)
    with ModelServer(agreeable) as server:
        sweep(desk, server)
    assert desk.sql("SELECT variant, ruling FROM backlog") == [("may-act", "upheld")]
    assert not server.asked("writer")


def test_it_is_opt_in(desk):
    with ModelServer(script_of(GOOD)) as server:
        sweep(desk, server, writer=None)
    assert standing(desk) == ("open", None)
    assert not any(map(is_writing, server.requests))


def test_the_diff_check_refuses_a_patch_and_the_model_tries_again(desk):
    with ModelServer(script_of(LEAVES_A_CALLER, GOOD)) as server:
        sweep(desk, server)
    assert "rule 7" in server.asked("writer")[1].text
    assert standing(desk) == ("open", "anthropic/writer")


@pytest.mark.parametrize(
    ("script", "outcome", "reason"),
    [
        (script_of(LEAVES_A_CALLER), "failed", "rule 7"),
        (script_of(draft(*GOOD["edits"], edit(1, 0, "a", path="notes.txt"))), "failed", "that you may edit"),
        (script_of(draft(edit(4, 4, "\n"))), "failed", "change nothing"),
        (script_of(draft()), "declined", "One is enough"),
        (script_of(Fault.MALFORMED), "failed", "malformed"),
        (script_of(GOOD, review=lambda request: votes(request, "reject")), "rejected", "reject"),
        (script_of(GOOD, review=lambda request: Fault.REFUSAL), "failed", "no quorum"),
    ],
)
def test_anything_short_of_success_leaves_it_open_and_is_not_paid_for_twice(desk, script, outcome, reason):
    with ModelServer(script) as server:
        sweep(desk, server)
        assert standing(desk) == ("open", None)
        [(stored, why)] = desk.sql("SELECT outcome, reason FROM implementations")
        assert stored == outcome
        assert reason in why
        assert_the_next_night_is_free(desk, server)


def test_a_change_to_its_file_earns_another_try(desk):
    with ModelServer(script_of(draft())) as server:
        sweep(desk, server)
        write_files(desk.root, {"app/tags.py": TAGS + "# More.\n"})
        commit_all(desk.root)
        server.script = script_of(GOOD)
        sweep(desk, server)
    assert standing(desk) == ("open", "anthropic/writer")


def test_a_spent_budget_leaves_the_work_for_another_night(desk):
    with ModelServer(script_of(GOOD)) as server:
        result = sweep(desk, server, budget={"stages": {"implementer": 500}})
        assert "left 1 of 1 proposals for next time: out of budget" in result.stderr
        assert server.asked("writer") == []
        sweep(desk, server)
    assert standing(desk) == ("open", "anthropic/writer")


def test_no_seat_of_the_writers_model_reviews_it(desk):
    with ModelServer(script_of(GOOD)) as server:
        sweep(desk, server, writer="gamma")
    assert sorted(request.model for request in server.requests if is_reviewing(request)) == ["beta", "judge"]


def test_nothing_is_written_that_no_other_model_could_review(desk):
    with ModelServer(script_of(GOOD)) as server:
        result = sweep(desk, server, writer="alpha", jurors=["alpha"], judge=False)
    assert "could review it" in result.stderr
    assert not any(map(is_writing, server.requests))


def edited(root, content, *edits):
    snapshot = snapshot_of(root, {"app/tags.py": content}, PathSettings())
    changes = [Edit(**change) for change in edits]
    return edit_lines(content, changes, Workspace.of(snapshot).lines("app/tags.py"))


@pytest.mark.parametrize(
    ("edits", "fault"),
    [
        ([edit(2, 3), edit(3, 3)], "overlap"),
        ([edit(0, 1)], "has no lines"),
        ([edit(4, 5)], "has no lines"),
        ([edit(4, 4)], "masked"),
        ([edit(2, 2, "a = '<masked>'")], "masked"),
        ([edit(2, 2, "a = '€'")], "cannot hold"),
    ],
)
def test_unsound_edits_are_declined(tmp_path, edits, fault):
    with pytest.raises(Declined, match=fault):
        edited(tmp_path, b"# coding: latin-1\na = 1\nb = 2\npassword = 'opensesame'\n", *edits)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
    terminated=st.booleans(),
    first=st.integers(2, 6),
    length=st.integers(0, 4),
)
def test_an_edit_keeps_every_other_byte(tmp_path_factory, ending, encoding, terminated, first, length):
    lines = [f"# coding: {encoding.removesuffix('-sig')}", "a = 'é'", "\f", "b = 2  ", "c = 3"]
    last = min(first + length - 1, len(lines))

    def saved(lines):
        return (ending.join(lines) + ending * terminated).encode(encoding)

    result = edited(tmp_path_factory.getbasetemp(), saved(lines), edit(first, last, "x = 'ü'\ny = 0"))
    assert result == saved([*lines[: first - 1], "x = 'ü'", "y = 0", *lines[last:]])
