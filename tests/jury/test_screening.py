import asyncio
from dataclasses import replace

import pytest
from msgspec import structs

from sweeper.jury.client import Client
from sweeper.jury.docket import Case, build_case
from sweeper.jury.roster import seat_roster
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from sweeper_analyzers.candidates import Site
from tests.support.backlogs import check, deletion, doubt, finding
from tests.support.jurors import JURORS, agreeable, cases_in, full_bench, holdings, role_of, votes
from tests.support.model_server import Fault, ModelServer
from tests.support.nights import Nights

CASE = Case("a.py", "dead-code.", "-def spare(): pass", "-def spare(): pass\n-whole()")
WEAK = replace(CASE, one_no_decides=True)
IDEA = replace(CASE, one_juror_suffices=True)
WEAK_IDEA = replace(WEAK, one_juror_suffices=True)
EVERYONE = "alpha beta gamma judge"


@pytest.mark.parametrize(
    ("case", "script", "outcome", "asked"),
    [
        pytest.param(WEAK, {"alpha": "reject"}, "refuted", "alpha", id="one no decides a weak case"),
        pytest.param(WEAK, {}, "upheld", EVERYONE, id="one yes ships nothing"),
        pytest.param(
            WEAK, {"beta": "reject", "judge": "refuted"}, "refuted", EVERYONE, id="a later no counts"
        ),
        pytest.param(WEAK_IDEA, {}, "upheld", "alpha judge", id="an idea needs one juror and the judge"),
        pytest.param(WEAK_IDEA, {"judge": "refuted"}, "refuted", "alpha judge", id="who can refute it"),
        pytest.param(WEAK_IDEA, {"alpha": "bug", "judge": "bug"}, "escalated", "alpha judge", id="a bug"),
        pytest.param(IDEA, {"alpha": "reject", "judge": "refuted"}, "refuted", "alpha judge", id="an appeal"),
        pytest.param(IDEA, {"alpha": "reject"}, "escalated", EVERYONE, id="a dispute calls in the panel"),
        pytest.param(IDEA, {"judge": "council"}, "upheld", EVERYONE, id="so do competing plans"),
        pytest.param(WEAK_IDEA, {"alpha": "abstain"}, "upheld", EVERYONE, id="and an abstention"),
        pytest.param(WEAK_IDEA, {"alpha": Fault.REFUSAL}, "upheld", EVERYONE, id="and a fault"),
        pytest.param(
            WEAK_IDEA,
            {"alpha": Fault.REFUSAL, "beta": Fault.REFUSAL},
            None,
            "alpha beta gamma",
            id="after which a quorum is needed",
        ),
    ],
)
def test_who_is_asked(engine, tmp_path, case, script, outcome, asked):
    def answer(request):
        reply = script.get(request.model)
        if isinstance(reply, str):
            return (holdings if role_of(request) == "judge" else votes)(request, reply)
        return reply or agreeable(request)

    with ModelServer(answer) as server:
        settings = full_bench(server)
        jury = Jury(Client(settings, engine, tmp_path), seat_roster(settings), settings, Workspace({}))
        [decision] = asyncio.run(jury.try_cases([case])).decisions
    assert (decision.ruling and decision.ruling.outcome) == outcome
    assert sorted({request.model for request in server.requests}) == asked.split()


@pytest.mark.parametrize(("outline", "readings"), [("", 2), ("-def spare", 1)])
def test_a_bug_in_code_that_was_shown_whole_needs_no_second_reading(engine, tmp_path, outline, readings):
    with ModelServer(lambda request: votes(request, "bug")) as server:
        settings = full_bench(server, JURORS[:1], judge=False)
        jury = Jury(Client(settings, engine, tmp_path), seat_roster(settings), settings, Workspace({}))
        [decision] = asyncio.run(jury.try_cases([replace(CASE, outline=outline)])).decisions
    assert (decision.ruling.probable_bug, len(server.requests)) == (True, readings)


def overrides(names):
    base = "class Base:\n    def __init__(self):\n        self.rows = []\n"
    method = "    def __init__(self):\n        super().__init__()\n"
    kinds = "".join(
        f"\n\nclass {name}(Base):\n    size = 1\n\n{comment}{method}" for name, comment in names.items()
    )
    return {
        "main.py": f"{base}{kinds}\n\nprint({', '.join(f'{name}().size' for name in names)}, Base().rows)\n"
    }


def test_alike_proposals_get_one_vote_that_names_every_place(tmp_path):
    nights = Nights(tmp_path, overrides({"One": "", "Two": "", "Three": "", "Four": "    # Runs first.\n"}))
    with ModelServer(agreeable) as server:
        report = nights.sweep(full_bench(server, JURORS[:1], jury={"explore_files": 0})).jury
    shown = [case for request in server.asked("alpha") for case in cases_in(request)]
    assert report.upheld == len(nights.sql("FROM votes")) == len(nights.sql("FROM proposals")) >= 3
    [shared] = [case for case in shown if "One(Base)" in case]
    assert "Two(Base)" in shared and "Three(Base)" in shared and "Four" not in shared
    assert len(shown) == report.upheld - 2


def near_miss():
    steps = [f"    total = total.step_{n}(rate, {n})\n" for n in range(30)]
    other = [*steps[:20], "    total = total.step_20(rate, 20).rounded()\n", *steps[21:], "    log(total)\n"]
    functions = [
        f"def {name}(total, rate):\n{''.join(body)}    return total\n"
        for name, body in (("net", steps), ("gross", other))
    ]
    return {"main.py": "\n\n".join([*functions, "def log(x):\n    print(x, 1)\n", "print(net, gross)\n"])}


def test_a_near_miss_is_shown_whole_from_the_start(tmp_path):
    nights = Nights(tmp_path, near_miss())
    with ModelServer(agreeable) as server:
        nights.sweep(full_bench(server, jury={"explore_files": 0}))
    assert nights.sql("SELECT variant FROM backlog") == [("near-miss",)]
    shown = server.asked("alpha")[0].text
    assert all(f"step_{n}(" in shown for n in range(30)) and "rounded()" in shown and "log(total)" in shown


@pytest.mark.parametrize(
    ("checked", "model", "is_cut"),
    [
        pytest.param(check(removes=False, doubts=[doubt("one")]), None, True, id="only a person can ship it"),
        pytest.param(check(removes=False), None, False, id="a ruling ships it"),
        pytest.param(check(doubts=[doubt("one")]), None, False, id="answers ship it"),
        pytest.param(check(removes=False, doubts=[doubt("one")]), "writer", False, id="a model wrote it"),
    ],
)
def test_the_judge_reads_all_of_a_near_miss_that_it_could_ship(checked, model, is_cut):
    found = finding("a.py:net", kind="duplicate-function", checked=checked, diff=deletion("a.py", "net", 1))
    candidate = structs.replace(found.candidate, variant="near-miss", sites=(Site("a.py", 1, 32, "net"),))
    found = structs.replace(found, candidate=candidate, patch=structs.replace(found.patch, model=model))
    case = build_case(found, Workspace({"a.py": near_miss()["main.py"], "b.py": "one\n"}))
    assert (len(case.in_short().exhibits) < len(case.exhibits)) == is_cut
