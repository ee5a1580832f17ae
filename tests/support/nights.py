"""Sweeps of one repository into one database, night after night."""

from sweeper import pipeline
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.store.database import open_reader
from tests.support.repos import make_repo


class Nights(Progress):
    def __init__(self, tmp_path, files):
        self.root = make_repo(tmp_path, files)
        self.db = tmp_path / "backlog.duckdb"
        self.notes = []

    def note(self, message):
        self.notes.append(message)

    def sweep(self, settings, ray=None, **more):
        self.notes.clear()
        snapshot = take_snapshot(self.root, settings.paths)
        return pipeline.sweep(snapshot, self.db, settings, ray=ray, progress=self, **more)

    def sql(self, query):
        with open_reader(self.db) as db:
            return db.tuples(query)
