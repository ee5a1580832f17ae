import asyncio

import pytest

from sweeper.config.settings import Settings
from sweeper.jury.client import Client
from sweeper.jury.docket import Case
from sweeper.jury.roster import seat_roster
from sweeper.jury.trial import Jury
from sweeper.jury.workspace import Workspace
from tests.support.jurors import JURORS, agreeable, cases_in, full_bench, role_of
from tests.support.model_server import Fault, ModelServer


def cases(numbers):
    code = [f"-def spare_{number}(): pass" for number in numbers]
    return [Case("a.py", "dead-code.", text, f"{text}\n-whole()") for text in code]


def sizes(requests):
    return [len(cases_in(request)) for request in requests]


@pytest.fixture
def outcomes(engine, tmp_path):
    def outcomes(settings, docket):
        client, workspace = Client(settings, engine, tmp_path), Workspace({"b.py": "found = spare_3\n"})
        jury = Jury(client, seat_roster(settings), settings, workspace, remembers=True)
        decisions = asyncio.run(jury.try_cases(docket)).decisions
        return [decision.ruling and decision.ruling.outcome for decision in decisions]

    return outcomes


def test_only_the_case_that_a_juror_looks_into_is_sent_again(outcomes):
    def script(request):
        reply = agreeable(request)
        if request.model == "alpha" and len(reply["votes"]) > 1:
            reply["votes"][3]["lookups"] = [{"tool": "references", "argument": "spare_3"}]
        return reply

    with ModelServer(script) as server:
        assert outcomes(full_bench(server), cases(range(8))) == ["upheld"] * 8
    _, again = server.asked("alpha")
    [shown] = cases_in(again)
    assert all(part in shown for part in ("spare_3()", "whole()", "b.py:1| found"))
    assert len(server.requests) == 5


@pytest.mark.parametrize("fault", [Fault.TOO_LARGE, Fault.CUT_OFF, Fault.MALFORMED])
def test_a_docket_that_is_too_much_for_a_seat_is_halved_for_that_seat(outcomes, fault):
    def script(request):
        overwhelmed = request.model in ("beta", "judge") and len(cases_in(request)) > 2
        return fault if overwhelmed else agreeable(request)

    with ModelServer(script) as server:
        assert outcomes(full_bench(server, jury={"quorum": 3}), cases(range(8))) == ["upheld"] * 8
    assert sizes(server.asked("alpha")) == [8]
    assert sizes(server.asked("beta")).count(2) == 4


def test_a_case_that_is_refused_costs_its_neighbours_no_ruling(outcomes):
    with ModelServer(lambda each: Fault.REFUSAL if "spare_2(" in each.text else agreeable(each)) as server:
        assert outcomes(full_bench(server), cases(range(4))) == ["upheld", "upheld", None, "upheld"]


def test_every_call_fits_its_seats_window(outcomes):
    with ModelServer(agreeable) as server:
        bench = full_bench(server, JURORS[:1], judge=False)
        small = {"jurors": (bench.jurors[0].model_copy(update={"context_window": 2048}),)}
        assert outcomes(bench.model_copy(update=small), cases(range(8))) == ["upheld"] * 8
    assert max(request.input_tokens + request.max_tokens for request in server.requests) <= 2048
    assert max(sizes(server.requests)) > 1


def test_opinions_that_got_no_ruling_are_not_paid_for_again_in_other_company(outcomes):
    with ModelServer(lambda each: Fault.BAD_KEY if role_of(each) == "judge" else agreeable(each)) as server:
        assert outcomes(full_bench(server), cases(range(4))) == [None] * 4
        server.requests.clear()
        server.script = agreeable
        assert outcomes(full_bench(server), cases([9, 3, 1])) == ["upheld"] * 3
    assert sorted(sizes(server.requests)) == [1, 1, 1, 3]


def test_a_seat_keeps_to_its_own_docket_size(outcomes):
    with ModelServer(agreeable) as server:
        bench = full_bench(server, JURORS[:2])
        jurors = (bench.jurors[0].model_copy(update={"docket_size": 3}), bench.jurors[1])
        assert outcomes(bench.model_copy(update={"jurors": jurors}), cases(range(8))) == ["upheld"] * 8
    assert (sorted(sizes(server.asked("alpha"))), sizes(server.asked("beta"))) == ([2, 3, 3], [8])


def test_a_seat_that_failed_on_a_long_docket_gets_shorter_ones(engine, tmp_path):
    async def try_twice(jury):
        await jury.try_cases(cases(range(8)))
        server.requests.clear()
        await jury.try_cases(cases(range(8, 16)))

    with ModelServer(lambda each: Fault.MALFORMED if len(cases_in(each)) > 4 else agreeable(each)) as server:
        settings = full_bench(server, JURORS[:1], judge=False)
        client = Client(settings, engine, tmp_path)
        asyncio.run(try_twice(Jury(client, seat_roster(settings), settings, Workspace({}))))
    assert sizes(server.requests) == [4, 4]


def test_seats_of_one_model_are_sent_the_same_text_up_to_their_persona(outcomes):
    with ModelServer(agreeable) as server:
        seats = [server.seat("openai", "alpha", persona=persona) for persona in ("One.", "Two.")]
        outcomes(Settings(jurors=seats), cases(range(3)))
    assert len({request.text.rpartition("\n")[0] for request in server.requests}) == 1
    assert {request.text.rpartition("\n")[2] for request in server.requests} == {"One.", "Two."}
