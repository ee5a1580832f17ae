import shutil
import signal
import subprocess
import sys
import threading

import pytest

from sweeper.store.database import cache_dir, open_writer
from tests.support.jurors import (
    JURORS,
    agreeable,
    cases_in,
    dead_modules,
    full_bench,
    holdings,
    role_of,
    votes,
)
from tests.support.model_server import Fault, ModelServer
from tests.support.nights import Nights
from tests.support.repos import write_files


def test_a_night_is_recorded_and_the_next_is_free_even_without_the_cache(tmp_path):
    plain = {"app/size.py": "import os\n\nSIZE = 1\n", "run.py": "from app.size import SIZE\n\nprint(SIZE)\n"}
    nights = Nights(tmp_path, dead_modules(3) | plain)

    def script(request):
        refutes = role_of(request) == "judge" and "spare_1" in request.text
        return holdings(request, "refuted") if refutes else agreeable(request)

    with ModelServer(script) as server:
        first = nights.sweep(full_bench(server))
        assert len(server.requests) == 3 * 4
        shutil.rmtree(cache_dir(nights.db))
        assert nights.sweep(full_bench(server)).jury.tokens == 0
        assert len(server.requests) == 3 * 4

        assert first.summary.tokens == first.jury.tokens == server.tokens
        assert nights.sql("SELECT home, status, promoted, approvals FROM proposals ORDER BY home") == [
            ("app/m000.py", "ready", False, 3),
            ("app/m001.py", "refuted", False, 3),
            ("app/m002.py", "ready", False, 3),
            ("app/size.py", "ready", False, 0),
        ]
        assert nights.sql("SELECT DISTINCT answers->>'$[0].verified' FROM opinions") == [("true",)]
        assert nights.sql("SELECT DISTINCT json_array_length(trail) FROM rulings") == [(4,)]

        changed = dead_modules(3)["app/m002.py"].replace("return 2", "return 22")
        write_files(nights.root, {"app/m002.py": changed})
        assert nights.sweep(full_bench(server)).jury.reviewed == 1


def test_a_small_budget_is_used_well_and_what_it_left_goes_first(tmp_path):
    nights = Nights(tmp_path, dead_modules(20))
    with ModelServer(agreeable) as server:
        report = nights.sweep(full_bench(server, budget={"tokens": 40_000})).jury
        assert 30_000 < server.tokens <= 40_000
        assert len(server.requests) == 4 * report.reviewed
        assert nights.sql("SELECT count(*) FROM backlog WHERE out_of_budget") == [(20 - report.reviewed,)]
        assert any("budget.tokens ran out" in note for note in nights.notes)

        better = "def huge():\n" + "".join(f"    step_{n} = print({n})\n" for n in range(40))
        write_files(nights.root, {"app/new.py": better})
        assert nights.sweep(full_bench(server, budget={"tokens": 15_000})).jury.reviewed > 0
        assert not any("app/new.py" in request.text for request in server.requests)

        nights.sweep(full_bench(server))
    assert nights.sql("SELECT count(*) FROM backlog WHERE unreviewed") == [(0,)]


@pytest.mark.parametrize(("tokens", "at_least"), [(4_000, 0), (9_000, 1), (13_000, 2)])
def test_a_modest_budget_buys_whole_panels(tmp_path, tokens, at_least):
    nights = Nights(tmp_path, dead_modules(6, "_spare"))
    with ModelServer(agreeable) as server:
        report = nights.sweep(full_bench(server, budget={"tokens": tokens})).jury
    assert report.reviewed >= at_least
    assert len(server.requests) == 4 * report.reviewed
    assert server.tokens <= tokens


def test_a_panel_cut_short_by_a_greedy_tokenizer_is_finished_later_without_paying_twice(tmp_path):
    nights = Nights(tmp_path, dead_modules(1, "_spare"))
    with ModelServer(agreeable, count_tokens=lambda text: len(text.encode())) as server:
        bench = full_bench(server, budget={"tokens": 9_000})
        reports = [nights.sweep(bench).jury for _ in range(4)]
    assert max(report.tokens for report in reports) <= 9_000
    assert (reports[0].reviewed, sum(report.reviewed for report in reports)) == (0, 1)
    assert len(server.requests) == 4


def test_small_dockets_share_calls_in_a_long_queue(tmp_path):
    def script(request):
        report = agreeable(request)
        for vote, case in zip(report["votes"], cases_in(request), strict=True):
            vote["verdict"] = "bug" if "spare_5(" in case else "approve"
        report["votes"].reverse()
        return report

    nights = Nights(tmp_path, dead_modules(12))
    with ModelServer(script) as server:
        report = nights.sweep(full_bench(server, JURORS[:1], judge=False, jury={"concurrency": 1})).jury
    assert (sorted(len(cases_in(request)) for request in server.requests), report.upheld) == (
        [1, 4, 4, 4],
        11,
    )
    assert nights.sql("SELECT home FROM backlog WHERE status = 'escalated'") == [("app/m005.py",)]


def test_a_bug_that_only_the_judge_sees_is_marked(tmp_path):
    nights = Nights(tmp_path, dead_modules(1))
    with ModelServer(lambda r: holdings(r, "bug") if role_of(r) == "judge" else agreeable(r)) as server:
        nights.sweep(full_bench(server))
    assert nights.sql("SELECT status, probable_bug FROM backlog") == [("escalated", True)]


def test_a_patch_that_comes_after_the_ruling_is_reviewed(tmp_path):
    nights = Nights(tmp_path, dead_modules(1))
    with ModelServer(agreeable) as server:
        nights.sweep(full_bench(server))
        with open_writer(nights.db, None) as db:
            db.execute("UPDATE rulings SET saw_patch = false, patch_digest = NULL")
        assert [nights.sweep(full_bench(server)).jury.reviewed for _ in range(2)] == [1, 0]


def test_a_docket_too_big_for_the_budget_is_split(tmp_path):
    code = "".join(f"def spare_{n}():\n    return {'-' * n}1\n\n\n" for n in range(8))
    nights = Nights(tmp_path, {"app/__init__.py": "", "app/a.py": code})
    with ModelServer(agreeable) as server:
        report = nights.sweep(full_bench(server, budget={"tokens": 12_000})).jury
    assert report.reviewed > 0
    assert all(len(cases_in(request)) < 8 for request in server.requests)


def test_wrong_keys_stop_the_review_quickly_and_stay_out_of_the_record(tmp_path, monkeypatch):
    key = "wholly-unremarkable-words"
    for provider in ("OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{provider}_API_KEY", key)
    nights = Nights(tmp_path, dead_modules(40))
    with ModelServer(lambda request: Fault.BAD_KEY) as server:
        report = nights.sweep(full_bench(server, jury={"concurrency": 2})).jury
    assert {request.key for request in server.requests} == {key}
    assert len(server.requests) <= 3 * 2
    assert (report.tokens, report.deferred) == (0, 40)
    assert any("Stopped asking openai/alpha" in note for note in nights.notes)
    assert key not in repr((nights.notes, nights.sql("FROM calls"), nights.sql("FROM deferrals")))


def test_a_rubber_stamp_is_pointed_out(tmp_path):
    def script(request):
        return votes(request, "reject") if request.model == "beta" else agreeable(request)

    nights = Nights(tmp_path, dead_modules(20))
    with ModelServer(script) as server:
        nights.sweep(full_bench(server, JURORS[:2], judge=False))
    assert [note.split()[0] for note in nights.notes if "rubber stamp" in note] == ["openai/alpha"]


def test_secrets_stay_at_home_and_a_dry_run_shows_exactly_what_leaves(tmp_path):
    files = {
        "app/__init__.py": "",
        "app/db.py": 'def spare():\n    return dict(password="HIDDEN")\n',
        "app/secrets.py": "def spare_too():\n    return 'HIDDEN'\n",
        "app/private.py": "def spare_three():\n    return ['HIDDEN']\n",
    }
    nights = Nights(tmp_path, files)
    with ModelServer(agreeable) as server:
        settings = full_bench(server, paths={"exclude": ["app/private.py"]})
        preview = nights.sweep(settings, dry_run=True).preview
        assert not server.requests
        assert f"anthropic/beta at 127.0.0.1:{server.server_port}: 1 calls" in preview
        nights.sweep(settings)
    transcript = (cache_dir(nights.db) / "dry-run.txt").read_text()
    assert all(text in transcript for _, text in server.asked("alpha")[0].messages)
    assert "HIDDEN" not in transcript + "".join(request.text for request in server.requests)
    assert nights.sql("SELECT home FROM backlog WHERE deferred IS NOT NULL") == [("app/secrets.py",)]


def test_a_killed_sweep_repeats_no_finished_call(tmp_path):
    nights = Nights(tmp_path, dead_modules(6))
    halfway = threading.Event()

    def script(request):
        if len(server.requests) == 4:
            halfway.set()
            return Fault.HANG
        return agreeable(request)

    with ModelServer(script) as server:
        seat = server.seat("openai", "alpha")
        config = tmp_path / "config.toml"
        config.write_text(
            "jury = { concurrency = 1, docket_size = 1 }\n[[jurors]]\n"
            + "".join(f'{k} = "{v}"\n' for k, v in seat.items())
        )
        command = [
            sys.executable,
            "-m",
            "sweeper",
            "sweep",
            nights.root,
            "--db",
            nights.db,
            "--config",
            config,
        ]
        with subprocess.Popen(command) as sweep:
            try:
                assert halfway.wait(120)
            finally:
                sweep.send_signal(signal.SIGKILL)
        report = nights.sweep(full_bench(server, JURORS[:1], judge=False)).jury
    assert report.upheld == 6
    assert len(server.requests) == 6 + 1
