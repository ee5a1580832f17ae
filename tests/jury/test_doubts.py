import asyncio

import pytest
from msgspec.structs import replace

from sweeper.jury.client import Client
from sweeper.jury.docket import build_case
from sweeper.jury.doubts import questions_for, verified_answers
from sweeper.jury.replies import DoubtAnswer
from sweeper.jury.roster import seat_roster
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from sweeper.verifier.result import Verification
from sweeper_analyzers.candidates import Site
from tests.support.backlogs import check, deletion, doubt, finding
from tests.support.benches import Desk
from tests.support.jurors import agreeable, dead_modules, full_bench, holdings, role_of
from tests.support.model_server import ModelServer

WORKSPACE = Workspace(
    {
        "a.py": "def f(): ...\nkept\n",
        "b.py": "print('f is a letter')\n",
        "c.py": "columns = ['e', 'f', 'g']\n",
    }
)
ANSWERS = [
    {"doubt": 1, "quote": "f is a letter", "reason": "It is prose."},
    {"doubt": 2, "quote": "['e', 'f', 'g']", "reason": "It is a column."},
]


def case_with(*doubts, removes=True):
    found = finding("a.py:f", checked=check(doubts=doubts, removes=removes), diff=deletion("a.py", "f", 1))
    return build_case(found, WORKSPACE)


def test_the_judge_is_shown_each_doubt_with_its_lines_and_answers_it(tmp_path, engine):
    def script(request):
        if role_of(request) != "judge":
            return agreeable(request)
        assert "answers" in request.schema["properties"]["holdings"]["items"]["properties"]
        return {"holdings": [holdings(request)["holdings"][0] | {"answers": ANSWERS}]}

    with ModelServer(script) as server:
        settings = full_bench(server)
        jury = Jury(Client(settings, engine, tmp_path, 1), seat_roster(settings), settings, WORKSPACE)
        [decision] = asyncio.run(jury.try_cases([case_with(doubt("one"), doubt("two", "c.py"))])).decisions
    assert (decision.ruling.outcome, decision.answers.keys) == ("upheld", ("one", "two"))
    assert all("Doubt 2: `two` is named in `c.py:1`." in asked.text for asked in server.requests)
    assert all("Answer doubt 2, which points at:\n columns = " in asked.text for asked in server.requests)


@pytest.mark.parametrize(
    "flaw",
    [
        {"quote": "columns are not called"},
        {"quote": "`two` is named in `c.py:1`."},
        {"quote": "f is a letter"},
        {"quote": ""},
        {"reason": " "},
        {"doubt": 3},
    ],
)
def test_an_answer_needs_a_reason_and_a_quote_from_the_file_in_doubt(flaw):
    given = [DoubtAnswer(**ANSWERS[0]), DoubtAnswer(**ANSWERS[1] | flaw)]
    first, second = doubt("one"), doubt("two", "c.py")
    assert verified_answers(case_with(first, second).questions, given).keys == ("one",)
    assert verified_answers(case_with(first, replace(second, key="one")).questions, given).keys == ()


def test_an_answer_may_quote_a_site_as_it_is_listed():
    lines = ["def f(", "    rows,", "    limit,", "): ..."]
    doubted = Verification(doubts=(replace(doubt("one", "a.py"), line=1),), only_removes=True)
    questions = questions_for(doubted, Workspace({"a.py": "\n".join(lines)}), [Site("a.py", 1, 4, "f")])
    answer = DoubtAnswer(doubt=1, quote="def f(rows, limit):", reason="It does nothing.")
    assert verified_answers(questions, [answer]).keys == ("one",)


def test_no_answer_is_sought_where_only_a_person_can_decide():
    assert case_with(doubt("one")).questions
    assert not case_with(doubt("one"), removes=False).questions
    assert not case_with(*(doubt(str(n)) for n in range(9))).questions
    hidden = case_with(doubt("one"), doubt("two", "local_settings.py"))
    assert not hidden.questions and "local_settings" not in hidden.whole + hidden.exhibits


@pytest.mark.parametrize(("quote", "held_by"), [("def spare_0():", None), ("never imported", "doubts")])
def test_a_sweep_ships_a_doubted_removal_only_on_a_real_quote(tmp_path, monkeypatch, quote, held_by):
    def script(request):
        reply = agreeable(request)
        for holding in reply.get("holdings", ()):
            holding["answers"] = [answer | {"quote": quote} for answer in holding["answers"]]
        return reply

    desk = Desk(tmp_path, monkeypatch, dead_modules(1))
    with ModelServer(script) as server:
        desk.configure(full_bench(server))
        desk.run("sweep")
        server.requests.clear()
        desk.run("sweep")
        assert not server.requests
    assert desk.sql("SELECT ruling, len(doubts), held_by FROM backlog") == [("upheld", 1, held_by)]


@pytest.mark.parametrize(("silent", "keys"), [(["alpha"], ("one",)), (["alpha", "beta"], ())])
def test_a_quorum_of_jurors_must_answer_a_doubt_and_one_that_does_not_is_asked_again(
    tmp_path, engine, silent, keys
):
    def script(request):
        reply = agreeable(request)
        if request.model in silent:
            reply["votes"][0]["doubts"][0]["quote"] = "an invented quote"
        return reply

    with ModelServer(script) as server:
        settings = full_bench(server)
        jury = Jury(Client(settings, engine, tmp_path, 1), seat_roster(settings), settings, WORKSPACE)
        [decision] = asyncio.run(jury.try_cases([case_with(doubt("one"))])).decisions
    assert (decision.ruling.outcome, decision.answers.keys) == ("upheld", keys)
    assert ["without answering" in request.text for request in server.asked("alpha")] == [False, True]
    assert len(server.asked("gamma")) == 1


def test_a_juror_may_answer_a_doubt_from_its_own_lookup():
    given, questions = [DoubtAnswer(**ANSWERS[1] | {"doubt": 1})], case_with(doubt("one")).questions
    assert not verified_answers(questions, given).keys
    assert verified_answers(questions, given, "c.py:1| columns = ['e', 'f', 'g']").keys == ("one",)
