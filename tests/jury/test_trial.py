import asyncio
import random
import tempfile
import threading
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sweeper.jury.client import Client
from sweeper.jury.docket import Case
from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.roster import seat_roster
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from tests.support.jurors import JURORS, agreeable, full_bench, holdings, role_of, votes
from tests.support.model_server import Fault, ModelServer, NoUsage

FILES = {"hooks.py": 'handler = getattr(module, "spare_" + suffix)\n'}
INVENTED = "nothing of the sort is in the code"


def case(number=0, **more):
    brief = f"Site 1 tree/nodes.py:1-3\n-def spare_{number}():\n(2 more removed)"
    whole = brief.replace("(2 more removed)", "- register(spare)\n- return 1")
    return Case("a.py", "dead-code.", brief, whole, **more)


def make_jury(settings, engine, folder):
    return Jury(Client(settings, engine, folder), seat_roster(settings), settings, Workspace(FILES))


@pytest.fixture
def hear(engine, tmp_path):
    """Tries one case. A script gives each model's replies in turn: a verdict, a fault, or a function."""

    def hear(script, the_case=None, **settings):
        turns = Counter()

        def answer(request):
            replies = script.get(request.model, [agreeable])
            reply = replies[min(turns[request.model], len(replies) - 1)]
            turns[request.model] += 1
            if isinstance(reply, str):
                return (holdings if role_of(request) == "judge" else votes)(request, reply)
            return reply if isinstance(reply, Fault) else reply(request)

        with ModelServer(answer) as server:
            jury = make_jury(full_bench(server, **settings), engine, Path(tempfile.mkdtemp(dir=tmp_path)))
            (decision,) = asyncio.run(jury.try_cases([the_case or case()])).decisions
        return decision, server

    return hear


def test_jurors_work_at_once_and_never_see_one_another(hear):
    all_in = threading.Barrier(3, timeout=60)

    def once_all_are_in(request):
        all_in.wait()
        return votes(request, "reject" if request.model == "beta" else "approve")

    script = {juror: [once_all_are_in, "approve"] for juror in JURORS}
    decision, server = hear(script | {"judge": ["question", "upheld"]})
    assert server.peak == 3
    assert (decision.ruling.outcome, decision.ruling.rounds) == ("upheld", 1)
    for juror in JURORS:
        _, follow_up = server.asked(juror)
        assert {name for name in JURORS if name[::-1] in follow_up.text} == {juror}
        assert "So I find." in follow_up.text


def test_the_judge_reads_unsigned_reports_in_no_fixed_order(hear):
    def signed(request):
        report = votes(request)
        report["votes"][0]["reason"] += f" Signed, {request.wire}/{request.model.upper()}."
        return report

    firsts = set()
    for number in range(6):
        _, server = hear(dict.fromkeys(JURORS, (signed,)), case(number))
        (request,) = server.asked("judge")
        assert not any(word in request.text.lower() for word in (*JURORS, "anthropic"))
        assert "lookups" not in request.schema["properties"]
        firsts.add(min(JURORS, key=lambda name: request.text.index(name[::-1])))
    assert len(firsts) > 1


def invents(verdict):
    return lambda request: (holdings if role_of(request) == "judge" else votes)(request, verdict, INVENTED)


@pytest.mark.parametrize(
    ("script", "outcome", "rounds"),
    [
        pytest.param({}, "upheld", 0, id="all agree"),
        pytest.param({"judge": ["refuted"]}, "refuted", 0, id="the judge overrules a unanimous panel"),
        pytest.param({"alpha": ["reject"], "judge": ["refuted"]}, "refuted", 0, id="one beats two"),
        pytest.param({"alpha": ["reject"]}, "escalated", 2, id="an objection cannot be outvoted"),
        pytest.param({"alpha": ["reject", Fault.REFUSAL]}, "escalated", 2, id="silence withdraws nothing"),
        pytest.param({"alpha": ["reject", invents("approve")]}, "escalated", 2, id="nor does a void vote"),
        pytest.param({"alpha": [invents("reject")]}, "upheld", 0, id="an invented objection is void"),
        pytest.param({"judge": [invents("refuted")]}, "escalated", 2, id="so is the judge's"),
        pytest.param(
            dict.fromkeys(JURORS, (invents("approve"),)), "escalated", 0, id="and invented approval"
        ),
        pytest.param({"judge": ["question", "refuted"]}, "refuted", 1, id="a question is answered"),
        pytest.param(
            {"alpha": ["reject", "approve"], "beta": ["approve", "reject"], "judge": ["question"]},
            "escalated",
            1,
            id="a swap",
        ),
        pytest.param({"alpha": ["bug"], "judge": ["refuted"]}, "escalated", 0, id="a bug goes to a person"),
        pytest.param({"judge": ["council"]}, "upheld", 0, id="an idea stands whichever plan wins"),
        pytest.param({"alpha": ["reject"], "judge": ["council"]}, "escalated", 0, id="but not an objection"),
        pytest.param({"gamma": [Fault.SERVER_ERROR]}, "upheld", 0, id="two of three are a quorum"),
    ],
)
def test_rulings(hear, script, outcome, rounds):
    decision, _ = hear(script)
    assert (decision.ruling.outcome, decision.ruling.rounds) == (outcome, rounds)


@pytest.mark.parametrize(
    ("script", "rounds"),
    [
        pytest.param({"alpha": ["bug"], "judge": ["bug"]}, 0, id="the judge confirms it"),
        pytest.param({"alpha": ["bug"], "judge": [invents("bug")]}, 0, id="on the juror's quote"),
        pytest.param({"judge": ["bug"]}, 0, id="the judge finds it"),
        pytest.param({"alpha": ["bug"]}, 2, id="the juror will not withdraw it"),
    ],
)
def test_a_bug_is_escalated_as_a_bug(hear, script, rounds):
    decision, _ = hear(script)
    assert (decision.ruling.outcome, decision.ruling.rounds) == ("escalated", rounds)
    assert decision.ruling.reason.startswith("Probably a bug: ")


def test_a_bug_that_the_judge_cannot_quote_is_put_to_the_panel(hear):
    decision, _ = hear({"judge": [invents("bug"), "upheld"]})
    assert (decision.ruling.outcome, decision.ruling.rounds) == ("upheld", 1)


def test_a_judge_who_would_uphold_asks_only_those_who_do_not_approve(hear):
    decision, server = hear({"alpha": ["reject", "approve"]})
    assert [len(server.asked(seat)) for seat in (*JURORS, "judge")] == [2, 1, 1, 1]
    assert (decision.ruling.outcome, len(decision.opinions)) == ("upheld", 3)


def unsure_if_safe(verdict):
    def reply(request):
        report = votes(request, verdict)
        report["votes"][0]["answers"][1]["answer"] = "unsure"
        return report

    return reply


@pytest.mark.parametrize(
    ("first", "readings"), [(unsure_if_safe("approve"), 2), (unsure_if_safe("reject"), 1), ("bug", 2)]
)
def test_a_case_is_read_again_only_where_that_could_change_the_vote(hear, first, readings):
    _, server = hear({"alpha": [first]}, judge=False)
    assert len(server.asked("alpha")) == readings


def skips_safety(request):
    report = votes(request)
    report["votes"][0]["answers"][1]["question"] = "premise"
    return report


@pytest.mark.parametrize("reply", [skips_safety, unsure_if_safe("approve")])
def test_an_approval_needs_a_yes_to_each_question(hear, reply):
    decision, _ = hear({"alpha": [reply]}, jurors=JURORS[:1])
    assert (decision.opinions[0].verdict, decision.ruling.outcome) == ("abstain", "escalated")


def test_a_juror_who_goes_back_and_forth_is_escalated(hear):
    decision, _ = hear({"alpha": ["approve", "reject", "approve"], "judge": ["question"]})
    assert "swing" in decision.ruling.reason
    assert [step.verdict for step in decision.trail if "alpha" in step.speaker] == [
        "approve",
        "reject",
        "approve",
    ]


def test_a_unanimous_rejection_needs_no_judge(hear):
    decision, server = hear({name: ["reject"] for name in JURORS})
    assert decision.ruling.outcome == "refuted"
    assert not server.asked("judge")


@pytest.mark.parametrize("jurors", [JURORS, JURORS[:1]])
@pytest.mark.parametrize(
    ("verdict", "outcome"), [("approve", "upheld"), ("reject", "refuted"), ("bug", "escalated")]
)
def test_without_a_judge_one_verified_objection_decides(hear, jurors, verdict, outcome):
    decision, _ = hear({"alpha": [verdict]}, jurors=jurors, judge=False)
    assert (decision.ruling.outcome, decision.ruling.judge) == (outcome, "panel")


@pytest.mark.parametrize(
    "fault", [Fault.REFUSAL, Fault.CUT_OFF, Fault.MALFORMED, Fault.TOO_LARGE, Fault.BAD_KEY]
)
def test_a_fault_is_never_a_vote(hear, fault):
    decision, server = hear({"beta": [fault], "gamma": [fault]})
    assert decision.ruling is None
    assert "no quorum" in str(decision.failure)
    assert [opinion.juror for opinion in decision.opinions] == ["openai/alpha"]
    assert not server.asked("judge")


def test_a_failed_judge_upholds_nothing(hear):
    decision, _ = hear({"judge": [Fault.MALFORMED]})
    assert decision.ruling is None
    assert "judge" in str(decision.failure)


@pytest.mark.parametrize("juror", JURORS)
def test_what_a_lookup_showed_can_be_quoted(hear, juror):
    def looks(request):
        return votes(request, "abstain", lookups=[{"tool": "grep", "argument": "spare_"}])

    def objects(request):
        return votes(request, "reject", 'getattr(module, "spare_" + suffix)')

    decision, server = hear({juror: [looks, objects]}, judge=False)
    assert "hooks.py:1| handler" in server.asked(juror)[1].text
    assert decision.ruling.outcome == "refuted"


def test_lookups_end_and_their_arguments_are_no_evidence(hear):
    asked = iter(range(99))

    def forever(request):
        lookups = [{"tool": "grep", "argument": f"{INVENTED} {next(asked)}"}]
        return votes(request, "reject", INVENTED, lookups=lookups)

    decision, server = hear({"alpha": [forever]})
    assert len(server.asked("alpha")) == 3
    assert decision.opinions[0].verdict == "abstain"


def doubts_premise(request):
    report = votes(request, "rework")
    report["votes"][0]["answers"][0]["answer"] = "no"
    return report


ALL_REWORK = dict.fromkeys(JURORS, ("rework",))


@pytest.mark.parametrize(
    ("script", "outcome", "judged"),
    [
        pytest.param(ALL_REWORK, "rework", False, id="all fault only the patch"),
        pytest.param({"alpha": ["rework"], "judge": ["rework"]}, "rework", True, id="the judge agrees"),
        pytest.param({"judge": ["rework"]}, "rework", True, id="the judge alone"),
        pytest.param({"judge": [invents("rework")]}, "escalated", True, id="but not with no quote"),
        pytest.param({"alpha": ["rework"]}, "escalated", True, id="it cannot be outvoted"),
        pytest.param({"alpha": [invents("rework")]}, "upheld", True, id="an invented fault is void"),
        pytest.param(
            ALL_REWORK | {"beta": ["reject"], "judge": ["refuted"]},
            "refuted",
            True,
            id="the idea is in dispute",
        ),
        pytest.param(
            dict.fromkeys(JURORS, (doubts_premise,)), "refuted", False, id="no patch mends a premise"
        ),
        pytest.param(
            {"alpha": ["reject"], "judge": ["rework"]},
            "escalated",
            True,
            id="a rejection is not outvoted either",
        ),
        pytest.param(
            {"alpha": ["reject", "rework"], "judge": ["rework"]}, "rework", True, id="once it is withdrawn"
        ),
        pytest.param({"alpha": ["bug"], "judge": ["rework"]}, "escalated", True, id="a bug is not hidden"),
    ],
)
def test_a_poor_patch_does_not_refute_real_debt(hear, script, outcome, judged):
    decision, server = hear(script, case(diff="a diff"))
    assert (decision.ruling.outcome, bool(server.asked("judge"))) == (outcome, judged)


def test_where_there_is_no_patch_there_is_none_to_send_back(hear):
    decision, _ = hear(ALL_REWORK | {"judge": ["rework"]})
    assert decision.ruling.outcome == "upheld"


def test_a_patch_does_not_ship_while_plans_compete(hear):
    decision, _ = hear({"judge": ["council"]}, case(diff="a diff"))
    assert decision.ruling.outcome == "escalated"


@pytest.mark.parametrize("turns", [0, 2])
def test_a_juror_who_cannot_tell_is_shown_the_whole_case_once(hear, turns):
    _, server = hear({"alpha": ["abstain"]}, jury={"lookup_turns": turns})
    assert ["register(spare)" in request.text for request in server.asked("alpha")] == [False, True]
    assert len(server.asked("beta")) == 1


@pytest.mark.parametrize(
    ("script", "sees"),
    [
        pytest.param({}, "(2 more removed)\nReport: approve.", id="what the jurors saw, if they agree"),
        pytest.param({"alpha": ["reject"]}, "register(spare)", id="all of a disputed case"),
        pytest.param({"judge": ["question", "upheld"]}, "register(spare)", id="or one that it doubts"),
    ],
)
def test_what_the_judge_sees(hear, script, sees):
    _, server = hear(script)
    assert sees in server.asked("judge")[-1].text


def test_a_path_is_no_quote(hear):
    decision, _ = hear({"alpha": [lambda request: votes(request, "reject", "tree/nodes.py")]})
    assert decision.opinions[0].is_void


def test_only_real_rules_can_be_cited(hear):
    rules = [{"number": 12, "text": "Hooks stay, used or not."}]
    script = {
        "alpha": [lambda request: votes(request, "reject", rule=99)],
        "beta": [lambda request: votes(request, "reject", rule=12)],
        "judge": ["refuted"],
    }
    decision, server = hear(script, rules=rules)
    assert [opinion.rule for opinion in decision.opinions] == [None, 12, None]
    assert decision.ruling.rule == 12
    assert all("12. Hooks stay" in request.text for request in server.requests)


def test_an_author_has_no_vote(hear):
    decision, server = hear({}, case(authors=frozenset({"anthropic/beta"})))
    assert decision.ruling.outcome == "upheld"
    assert not server.asked("beta")


def test_a_panel_is_not_started_without_room_for_its_judge(engine, tmp_path):
    with ModelServer(agreeable) as server:
        jury = make_jury(full_bench(server, budget={"stages": {"judge": 1000}}), engine, tmp_path)
        with pytest.raises(OutOfBudget, match=r"budget\.stages\.judge"):
            asyncio.run(jury.admit([case()]))


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    seed=st.integers(0, 10**6),
    tokens=st.integers(20_000, 150_000),
    judge_tokens=st.integers(7_000, 60_000),
    dollars=st.floats(0.03, 0.3),
    concurrency=st.integers(1, 6),
    fault_rate=st.sampled_from([0.1, 0.3, 0.6]),
)
def test_no_faults_break_a_cap(
    engine, tmp_path, seed, tokens, judge_tokens, dollars, concurrency, fault_rate
):
    faults = [fault for fault in Fault if fault not in (Fault.BAD_KEY, Fault.HANG)]

    def unreliable(request):
        chance = random.Random(f"{seed} {request.model} {len(server.asked(request.model))}")
        if chance.random() < fault_rate:
            return chance.choice([*faults, NoUsage(agreeable(request))])
        if role_of(request) == "judge":
            return holdings(request, chance.choice(["upheld", "refuted", "question"]))
        lookups = [{"tool": "read", "argument": f"hooks.py:{chance.randrange(9)}"}] * chance.randrange(2)
        return votes(request, chance.choice(["approve", "approve", "reject"]), lookups=lookups)

    async def try_one(jury, number):
        try:
            cases = [case(10 * number + offset) for offset in range(1 + number % 3)]
            with await jury.admit(cases) as reservation:
                await jury.try_cases(cases, reservation)
        except NoAnswer:
            pass

    async def try_all(jury):
        async with asyncio.timeout(120):
            await asyncio.gather(*(try_one(jury, number) for number in range(10)))

    # A token for every byte, as the worst tokenizer would count.
    with ModelServer(unreliable, count_tokens=lambda text: len(text.encode())) as server:
        budget = {"tokens": tokens, "dollars": dollars, "stages": {"judge": judge_tokens}}
        bench = full_bench(server, budget=budget, jury={"concurrency": concurrency})
        prices = {"input_price": 1.0, "output_price": 5.0}
        priced = {
            "jurors": tuple(seat.model_copy(update=prices) for seat in bench.jurors),
            "judge": bench.judge.model_copy(update=prices),
        }
        jury = make_jury(bench.model_copy(update=priced), engine, Path(tempfile.mkdtemp(dir=tmp_path)))
        asyncio.run(try_all(jury))

    assert server.tokens <= jury.client.ledger.spent.tokens <= tokens
    assert sum(call.charged_tokens for call in jury.client.calls) == jury.client.ledger.spent.tokens
    assert sum(each.input_tokens + each.output_tokens for each in server.asked("judge")) <= judge_tokens
    assert sum(each.input_tokens + 5 * each.output_tokens for each in server.requests) / 1e6 <= dollars
    assert server.peak <= 3 * concurrency
