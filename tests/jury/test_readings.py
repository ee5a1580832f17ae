import shutil

import pytest

from sweeper.store.database import cache_dir
from tests.support.jurors import JURORS, agreeable, full_bench, role_of
from tests.support.model_server import Fault, ModelServer
from tests.support.nights import Nights
from tests.support.readings import claim, raising, readings, script_file, with_a_lead
from tests.support.repos import write_files


def test_overlapping_raises_are_one_proposal_on_which_no_author_votes(tmp_path):
    nights = Nights(tmp_path, {"one.py": script_file("one")})
    with ModelServer(raising([claim()], [claim(1, 3, title="Say it plainly")])) as server:
        nights.sweep(full_bench(server))
        first, second = readings(server)
        assert first.model != second.model and first.text == second.text
        [voter] = {request.model for request in server.requests if role_of(request) == "juror"}
        assert voter not in (first.model, second.model)
        assert nights.sql("SELECT kind, ruling, approvals, strength, agreement FROM backlog") == [
            ("semantic", "upheld", 1, 1, 1.5)
        ]
        assert nights.sql("SELECT path, flagged_by FROM promoted_files") == [("one.py", 2)]
        spent = sum(request.input_tokens + request.output_tokens for request in (first, second))
        assert nights.sql(
            "SELECT accepted, tokens_per_accepted FROM spend_by_stage WHERE stage = 'explore'"
        ) == [(1, spent)]
        assert nights.sql("SELECT sum(tokens_per_accepted) FROM spend") == [(server.tokens,)]

        shutil.rmtree(cache_dir(nights.db))
        write_files(nights.root, {"unrelated.py": "print()\n"})
        assert nights.sweep(full_bench(server)).jury.tokens == 0


def test_one_jurors_raise_promotes_nothing_however_many_approve(tmp_path):
    nights = Nights(tmp_path, {"one.py": script_file("one")})
    with ModelServer(raising([claim()], [])) as server:
        nights.sweep(full_bench(server))
    assert nights.sql("SELECT ruling, approvals, flagged_by, promoted FROM backlog") == [
        ("upheld", 2, 1, False)
    ]


@pytest.mark.parametrize(
    ("raised", "bench", "expected"),
    [
        pytest.param(claim(quote="an invented quote"), {}, [], id="an invented site"),
        pytest.param(claim(change="consolidate"), {}, [("refuted", None, None)], id="rule 1"),
        pytest.param(
            claim(), {"jurors": JURORS[:2]}, [("open", "upheld", None)], id="the judge alone is left"
        ),
        pytest.param(
            claim(),
            {"jurors": JURORS[:2], "judge": False},
            [("open", None, "every juror raised it, and there is no judge")],
            id="nobody is left",
        ),
    ],
)
def test_what_is_raised_gets_no_free_pass(tmp_path, raised, bench, expected):
    nights = Nights(tmp_path, {"one.py": script_file("one")})
    with ModelServer(raising([raised])) as server:
        nights.sweep(full_bench(server, **bench))
    assert "juror" not in map(role_of, server.requests)
    assert nights.sql("SELECT status, ruling, deferred FROM proposals") == expected


@pytest.mark.parametrize(("others", "raised"), [("c", 0), ("cde", 1)])
def test_a_claim_is_known_only_if_a_finding_covers_half_of_it(tmp_path, others, raised):
    files = {f"pkg/{name}.py": script_file(name) for name in others}
    files |= dict.fromkeys(["pkg/a.py", "pkg/b.py"], script_file("twin"))
    sites = [claim(2, 2, path=path)["sites"][0] for path in files]
    nights = Nights(tmp_path, files)
    with ModelServer(raising([claim(change="consolidate") | {"sites": sites}])) as server:
        assert nights.sweep(full_bench(server)).jury.raised == raised


@pytest.mark.parametrize("at_first", [[claim()], [], [claim(path="secrets.py")]])
def test_the_turn_after_lookups_shows_only_what_was_raised(tmp_path, at_first):
    def script(request):
        if role_of(request) != "explorer":
            return agreeable(request)
        if "Lookup grep" in request.text:
            return {"lookups": [], "raised": [claim(title="Mended")]}
        return {"lookups": [{"tool": "grep", "argument": "def one"}], "raised": at_first}

    nights = Nights(tmp_path, {"one.py": script_file("one", 40), "secrets.py": script_file("hidden")})
    with ModelServer(script) as server:
        nights.sweep(full_bench(server, JURORS[:1]))
    first, second = readings(server)
    assert "one_39" in first.text and "one_5" in second.text and "hidden_1" not in second.text
    assert ("one_39" not in second.text) == (at_first == [claim()])
    assert nights.sql("SELECT title FROM backlog") == [("Mended",)]


def test_a_file_is_read_again_only_once_it_has_changed_enough(tmp_path):
    text = script_file("one", 30)
    nights = Nights(tmp_path, {"one.py": text})
    later = [claim(8, 9, quote="rows.one_5", title="Another"), claim()]
    with ModelServer(raising([claim()], [], later)) as server:
        nights.sweep(full_bench(server))
        text = text.replace("one_20(", "first(").replace("return rows", "return  rows  \n    # Done.")
        write_files(nights.root, {"one.py": text})
        assert nights.sweep(full_bench(server)).jury.tokens == 0
        write_files(nights.root, {"one.py": text.replace("rows.one_2", "rows.next_2")})
        assert nights.sweep(full_bench(server)).jury.raised == 1
        assert len(readings(server)) == 4
        assert nights.sql(
            "SELECT title, count(*) FROM backlog JOIN authors ON id = proposal_id GROUP BY ALL ORDER BY ALL"
        ) == [("Another", 2), ("Use not", 2)]
        (nights.root / "one.py").rename(nights.root / "moved.py")
        nights.sweep(full_bench(server))
        assert len(readings(server)) == 4


def test_readings_keep_to_their_share_and_cover_the_repository_leads_first(tmp_path):
    files = {f"{name}.py": script_file(name) for name in "abcdefgh"}
    files |= {path: with_a_lead(files[path]) for path in ("e.py", "g.py")}
    nights = Nights(tmp_path, files)
    with ModelServer(agreeable) as server:
        bench = full_bench(server, budget={"tokens": 45_000}, jury={"concurrency": 1})
        assert 0 < nights.sweep(bench).jury.tokens <= 15_000
        assert any("wait for a reading: budget.shares.explore is used up" in note for note in nights.notes)
        assert "resemble g.py" in readings(server)[0].text
        assert [nights.sweep(bench).jury.tokens for _ in range(3)][-1] == 0
    assert nights.sql("SELECT count(DISTINCT juror) FROM readings GROUP BY path") == [(2,)] * 8
    assert len(readings(server)) == 16


def test_a_reader_that_failed_is_made_up_for_but_a_refusal_is_not_paid_for_twice(tmp_path):
    nights = Nights(tmp_path, {"one.py": script_file("one")})
    with ModelServer(lambda each: Fault.BAD_KEY if each.model == "alpha" else Fault.REFUSAL) as server:
        nights.sweep(full_bench(server, JURORS[:2]))
        server.requests.clear()
        server.script = agreeable
        nights.sweep(full_bench(server, JURORS[:2]))
    assert [request.model for request in server.requests] == ["alpha"]


def test_a_reading_shows_helpers_and_known_findings_but_no_secret(tmp_path):
    leaky = with_a_lead(
        script_file("two").replace("    return", '    password = "HIDDEN"\n    print(password)\n    return')
    )
    helper = "def slug_of(title, limit=40):\n    return title.casefold().translate(TABLE).rjust(limit)\n"
    own = with_a_lead(
        script_file("one").replace("    return", "    rows.casefold().translate(rows)\n    return")
    )
    files = {
        "one.py": f"import os\n{own}",
        "two.py": leaky,
        "text.py": f"TABLE = {{}}\n{helper}print(slug_of(''))\n",
        "secrets.py": leaky.replace("two", "three"),
    }
    nights = Nights(tmp_path, files)
    with ModelServer(raising([claim(1, 1, quote="import os")])) as server:
        preview = nights.sweep(full_bench(server), dry_run=True).preview
        nights.sweep(full_bench(server))
    assert "Files due for a reading: 2." in preview
    [shown] = {request.text.partition("# File one.py")[2] for request in readings(server)} - {""}
    assert all(part in shown for part in ("unused-import: 1-1", "slug_of(title, limit=40)", "<masked>"))
    assert shown in (cache_dir(nights.db) / "dry-run.txt").read_text()
    assert not any("HIDDEN" in request.text or "secrets.py" in request.text for request in server.requests)
    assert nights.sql("SELECT kind FROM proposals") == [("unused-import",)]
