import random

from sweeper.config.settings import Settings
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.survey import Survey
from tests.support.programs import random_module, random_package
from tests.support.repos import write_files
from tests.support.surveys import InlineEngine


class CountingEngine(InlineEngine):
    items = 0

    def map(self, function, items, weights):
        self.items += len(items)
        return super().map(function, items, weights)


def analyse(root, cache, engine=None):
    settings = Settings()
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
            {"setup.cfg": f"hook = app.m{number}:_f{rng.randrange(4)}\n"},
        ]
    )


def test_an_incremental_survey_equals_a_fresh_one(tmp_path):
    rng, root = random.Random(7), tmp_path / "repo"
    write_files(root, random_package(rng))
    seen = []
    for night in range(14):
        incremental = analyse(root, tmp_path / "kept")
        assert incremental == analyse(root, tmp_path / f"fresh{night}")
        seen.append(len(incremental.findings))
        write_files(root, random_edit(rng, root))
    assert len(set(seen)) > 3


def test_only_what_changed_is_scanned_again(tmp_path):
    root, engine = tmp_path / "repo", CountingEngine()
    write_files(root, random_package(random.Random(1)))
    analyse(root, tmp_path / "cache")
    write_files(root, {"app/extra.py": "print(1)\n"})
    analyse(root, tmp_path / "cache", engine)
    assert engine.items == 1


def test_a_damaged_cache_is_replaced(tmp_path):
    root, cache, engine = tmp_path / "repo", tmp_path / "cache", CountingEngine()
    write_files(root, random_package(random.Random(1)))
    first = analyse(root, cache)
    for path in cache.iterdir():
        path.write_bytes(b"not a database" * 100)
    assert analyse(root, cache) == first
    assert analyse(root, cache, engine) == first
    assert engine.items == 0
