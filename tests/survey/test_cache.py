import os
import random
import sqlite3
from contextlib import closing

import pytest

from sweeper.config.settings import Settings
from sweeper.jury.cache import ReplyCache
from sweeper.progress import Progress
from sweeper.repo.history import read_history
from sweeper.repo.snapshot import take_snapshot
from sweeper.survey import Survey
from sweeper.survey.caching import Cache
from sweeper.survey.runner import Runner, Task
from tests.support.programs import random_module, random_package
from tests.support.repos import make_repo, write_files
from tests.support.surveys import InlineEngine

SCALE = int(os.environ.get("SWEEPER_TEST_SEEDS", "1"))
SETTINGS = [
    {},
    {"analysis": {"application": True}},
    {"analysis": {"keep": ["_f1"]}},
    {"paths": {"tests": ["app/m1.py"], "generated": ["app/m2.py"]}},
]


class CountingEngine(InlineEngine):
    items = 0

    def map(self, function, items, weights):
        self.items += len(items)
        return super().map(function, items, weights)


def analyse(root, cache, engine=None, settings=None):
    settings = settings or Settings()
    snapshot = take_snapshot(root, settings.paths)
    return Survey(snapshot, settings, engine or InlineEngine(), cache, Progress()).analysis


def random_edit(rng, root):
    number = rng.randrange(4)
    path = f"app/m{number}.py"
    if not (root / path).exists():
        return {path: random_module(rng, number)}
    text = (root / path).read_text()
    return rng.choice(
        [
            {path: random_module(rng, number)},
            {path: f"# A new first line.\n{text}"},
            {path: f"{text}print 'not Python 3'\n"},
            {path: None},
            {path: None, f"app/moved{number}.py": text},
            {f"app/copy{number}.py": text},
            {path: f"{text}\n\ndef _added{rng.randrange(99)}(value):\n    return value\n"},
            {path: None, f"app/m{number}/__init__.py": text},
            {f"tests/test_m{number}.py": f"from app import m{number}\n\nassert m{number}._f0\n"},
            {
                "app/__init__.py": None
                if (root / "app/__init__.py").exists()
                else f"from .m{number} import *\n"
            },
            {"pyproject.toml": f'[project]\nrequires-python = ">=3.{rng.choice([6, 11])}"\n'},
            {"setup.cfg": f"hook = app.m{number}:_f{rng.randrange(4)}\n"},
        ]
    )


@pytest.mark.parametrize("seed", range(7, 7 + SCALE))
def test_an_incremental_survey_equals_a_fresh_one(tmp_path, seed):
    rng, root = random.Random(seed), tmp_path / "repo"
    write_files(root, random_package(rng))
    seen, settings = [], Settings()
    for night in range(14):
        incremental = analyse(root, tmp_path / "kept", settings=settings)
        assert incremental == analyse(root, tmp_path / f"fresh{night}", settings=settings)
        seen.append(len(incremental.findings))
        for _ in range(rng.randint(1, 2)):
            write_files(root, random_edit(rng, root))
        if night % 3 == 2:
            settings = Settings.model_validate(rng.choice(SETTINGS))
    assert len(set(seen)) > 3


def test_only_what_changed_is_scanned_again(tmp_path):
    root, engine = tmp_path / "repo", CountingEngine()
    write_files(root, random_package(random.Random(1)))
    analyse(root, tmp_path / "cache")
    write_files(root, {"app/extra.py": "print(1)\n", "script.py": "print(2)\n"})
    analyse(root, tmp_path / "cache", engine)
    assert engine.items == 2


def test_a_file_that_never_changes_stays_cached_however_often_others_do(tmp_path):
    engine = CountingEngine()
    runner = Runner(engine, tmp_path, Progress())
    for night in range(60):
        runner.run("facts", str.encode, [Task(key, key, 1) for key in ("steady", f"busy{night}")], "scan")
    assert engine.items == 61
    assert len(Cache(tmp_path, "facts").get([f"busy{night}" for night in range(60)])) < 10


def test_workers_find_the_same_doubts_as_this_process(tmp_path, monkeypatch):
    write_files(root := tmp_path / "repo", random_package(random.Random(1)))
    monkeypatch.setattr("sweeper.survey.verifying._FEWEST_PATCHES_TO_SHARE", 3)
    found, items = [], []
    for cores in (1, 3):
        monkeypatch.setattr("sweeper.survey.verifying.usable_cores", lambda cores=cores: cores)
        engine = CountingEngine()
        found.append(analyse(root, tmp_path / f"cache{cores}", engine))
        items.append(engine.items)
    assert items[1] == items[0] + 3
    assert found[0] == found[1]
    assert any(finding.patch and finding.patch.check.verification.doubts for finding in found[0].findings)


def test_a_damaged_cache_is_replaced(tmp_path):
    root, cache, engine = tmp_path / "repo", tmp_path / "cache", CountingEngine()
    write_files(root, random_package(random.Random(1)))
    first = analyse(root, cache)
    for path in cache.iterdir():
        path.write_bytes(b"not a database" * 100)
    assert analyse(root, cache) == first
    assert analyse(root, cache, engine) == first
    assert engine.items == 0


DAMAGE = {
    "cut": "UPDATE entries SET value = substr(value, 1, length(value) / 2)",
    "changed": "UPDATE entries SET value = CAST(replace(value, '_f', '_g') AS BLOB)",
    "swapped": "UPDATE entries SET value = (SELECT min(value) FROM entries)",
    "retyped": "UPDATE entries SET value = 7",
    "emptied": "UPDATE entries SET value = NULL",
    "renamed": "ALTER TABLE entries RENAME value TO valve",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["facts", "patches", "verifier", "analysis"])
def test_damaged_entries_are_made_anew(tmp_path, name, damage):
    root, cache, engine = tmp_path / "repo", tmp_path / "cache", CountingEngine()
    write_files(root, random_package(random.Random(1)))
    first = analyse(root, cache)
    (saved_analysis,) = cache.glob("analysis-*")
    (path,) = cache.glob(f"{name}-*")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(DAMAGE[damage])
    if name != "analysis":
        saved_analysis.unlink()
    assert analyse(root, cache) == first
    saved_analysis.unlink()
    assert analyse(root, cache, engine) == first
    assert engine.items == 0


def test_a_cache_file_with_changed_bytes_gives_no_wrong_entry(tmp_path):
    rng, cache = random.Random(3), Cache(tmp_path, "facts")
    entries = {f"key{number}": rng.randbytes(200) for number in range(40)}
    cache.put(entries)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    in_use = [position for position, byte in enumerate(whole) if byte]
    for position in [*in_use[:220], *rng.sample(in_use, 200)]:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x80]) + whole[position + 1 :])
        assert cache.get(entries).items() <= entries.items()
        cache.put(entries)
        cache.trim(len(entries))


def test_a_changed_reply_is_not_taken_for_the_models_own(tmp_path):
    cache = ReplyCache(tmp_path)
    cache.put("key", {"confidence": 1})
    assert cache.get("key", dict) == {"confidence": 1}
    (tmp_path / "key").write_bytes((tmp_path / "key").read_bytes().replace(b":1}", b":9}"))
    assert cache.get("key", dict) is None


def test_a_changed_history_is_read_from_git_again(tmp_path):
    root, saved = make_repo(tmp_path, {"one.py": "print(1)\n"}), tmp_path / "history.msgpack"
    first = read_history(root, tmp_path)
    saved.write_bytes(saved.read_bytes().replace(b"one.py", b"two.py"))
    assert read_history(root, tmp_path) == first
