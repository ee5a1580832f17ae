"""Surveys of small repositories, run in this process."""

import tempfile
from pathlib import Path

from sweeper.config.settings import Settings
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.survey import Survey
from tests.support.repos import write_files


class InlineEngine:
    """Lets a codemod's exception reach the test, which a worker would report as a crash."""

    def map(self, function, items, weights):
        return enumerate(map(function, items))

    def warm_up(self, function):
        function(None)


def survey_of(files, **settings) -> Survey:
    """`files` maps paths to text or bytes. `app/` is made a package unless the files say otherwise."""
    scratch = tempfile.TemporaryDirectory()
    root = Path(scratch.name, "repo")
    is_app = any(path.startswith("app/") for path in files)
    write_files(root, ({"app/__init__.py": ""} if is_app else {}) | dict(files))
    chosen = Settings.model_validate(settings)
    survey = Survey(
        take_snapshot(root, chosen.paths), chosen, InlineEngine(), Path(scratch.name, "cache"), Progress()
    )
    survey.scratch = scratch
    return survey


def findings_of(survey, kind):
    return [f for f in survey.analysis.findings if f.candidate.kind == kind and not f.refutations]


def sites_of(finding) -> set[str]:
    return {f"{site.path}:{site.symbol}" for site in finding.candidate.sites}
