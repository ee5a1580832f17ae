"""With the analyzers' guards switched off, the verifier alone stops the patches that would be wrong."""

import subprocess

import pytest

from sweeper.guides import read_guide
from sweeper_analyzers.dead_code import definitions
from sweeper_analyzers.dead_code.liveness import Liveness
from sweeper_analyzers.duplicates.codemod import hazards
from sweeper_analyzers.pass_through import overrides, wrappers
from sweeper_analyzers.registry import BUILT_IN
from sweeper_analyzers.semantic.imports import ImportVerdict, ImportVerdicts
from sweeper_analyzers.semantic.model import Change
from sweeper_analyzers.semantic.roots import Roots
from sweeper_analyzers.shared_config import planning
from tests.analyzers.test_duplicate_observers import PROGRAMS, answer
from tests.analyzers.test_observers import OBSERVERS, PATCHES, output, program
from tests.support.surveys import findings_of, survey_of

EXAMPLES = [
    (analyzer.kind, example) for analyzer in BUILT_IN for example in read_guide(analyzer.guide).ignore
]

# The patches that may be free of doubt, each by its first site. Any other patch of an example needs a doubt.
ABOUT_TASTE = {
    "app/stores.py:Users.__init__": "it narrows an annotation, which nothing reads at run time",
    "tests/test_types.py:_sizes": "only a type checker looks at it",
    "app/runs.py:Quiet._Runner__step": "its body equals the one it replaces; changes/ has one that differs",
}
PAST_THE_STATED_LIMITS = {
    "app/optics.py:_frequencies": "a private name that only another repository could use",
    "app/futures.py:Solver._solver_version": "a private name that only another repository could use",
}


def switch_off_the_semantic_model(patch):
    patch.setattr(Change, "blocked_by", lambda *_: None)
    patch.setattr(Roots, "reason", lambda *_: None)
    patch.setattr(ImportVerdicts, "reliance", lambda *_: None)
    patch.setattr(ImportVerdicts, "_verdict_of_load", lambda *_: ImportVerdict.REMOVABLE)


def switch_off_the_analyzers_own_guards(patch):
    """Strings, attributes, lookups and other files no longer count as uses, and any override may go."""
    index = Liveness._index

    def index_without_lookups(liveness):
        liveness._project.usage.sought.clear()
        index(liveness)

    patch.setattr(Liveness, "_index", index_without_lookups)
    patch.setattr(Liveness, "_is_named", lambda *_: False)
    patch.setattr(definitions, "_why_no_fix", lambda *_: "")
    patch.setattr(wrappers, "_does_a_job", lambda *_: False)
    patch.setattr(wrappers, "_why_no_fix", lambda *_: "")
    patch.setattr(overrides, "_is_same_interface", lambda *_: True)
    patch.setattr(overrides, "_means_the_same", lambda *_: True)
    patch.setattr(overrides, "_gives_result", lambda *_: False)
    patch.setattr(overrides, "_MEANINGFUL", ())
    patch.setattr(hazards, "_hazards_in_surroundings", lambda *_: iter(()))
    patch.setattr(hazards, "_hazards_in_statements", lambda *_: iter(()))
    patch.setattr(planning, "_may_be_data", lambda *_: False)


def first_site(finding):
    site = finding.candidate.sites[0]
    return f"{site.path}:{site.symbol}"


def is_trusted(finding):
    return finding.patch and not finding.patch.check.verification.doubts


@pytest.fixture(scope="module")
def patched_examples():
    """The patched findings of each example, at two levels, since fewer guards make larger patches."""
    found = [[] for _ in EXAMPLES]
    with pytest.MonkeyPatch.context() as patch:
        for switch_off in (switch_off_the_semantic_model, switch_off_the_analyzers_own_guards):
            switch_off(patch)
            for findings, (kind, example) in zip(found, EXAMPLES, strict=True):
                survey = survey_of(example.files, **example.settings)
                findings += (finding for finding in findings_of(survey, kind) if finding.patch)
    return found


@pytest.fixture
def no_guards(monkeypatch):
    switch_off_the_semantic_model(monkeypatch)
    switch_off_the_analyzers_own_guards(monkeypatch)


@pytest.mark.parametrize("index", range(len(EXAMPLES)), ids=[example.why for _, example in EXAMPLES])
def test_every_patch_of_a_must_ignore_example_is_doubted(index, patched_examples):
    trusted = {first_site(finding) for finding in patched_examples[index] if is_trusted(finding)}
    assert trusted <= ABOUT_TASTE.keys() | PAST_THE_STATED_LIMITS.keys()


def test_most_examples_get_a_patch_and_each_exception_is_one_of_them(patched_examples):
    assert sum(map(bool, patched_examples)) >= 68
    sites = {first_site(finding) for findings in patched_examples for finding in findings}
    assert sites >= ABOUT_TASTE.keys() | PAST_THE_STATED_LIMITS.keys()


@pytest.mark.parametrize("observer", OBSERVERS.values(), ids=OBSERVERS)
def test_every_patch_that_an_observer_notices_is_doubted(observer, no_guards, tmp_path):
    doubted = []
    for name, patch in PATCHES.items():
        files = program(observer, patch)
        survey = survey_of(files)
        for finding in survey.analysis.findings:
            if finding.patch and (finding.candidate.kind, finding.candidate.variant) == patch[:2]:
                after = files | survey.rewrite(finding.candidate, {})
                if is_trusted(finding):
                    assert output(tmp_path, after) == output(tmp_path, files), name
                else:
                    doubted.append((files, after))
    assert any(output(tmp_path, after) != output(tmp_path, files) for files, after in doubted)


def test_every_merge_that_a_program_notices_is_doubted(no_guards, tmp_path):
    patched, noticed = 0, []
    for number, (name, files) in enumerate(PROGRAMS.items()):
        survey, folder = survey_of(files), tmp_path / str(number)
        for finding in survey.analysis.findings:
            if finding.patch and finding.candidate.kind.startswith(("duplicate", "shared")):
                patched += 1
                after = files | survey.rewrite(finding.candidate, {})
                if is_trusted(finding) and result(folder / "after", after) != answer(folder, files):
                    noticed.append(name)
    assert noticed == []
    assert patched >= len(PROGRAMS) / 2


def result(folder, files):
    try:
        return answer(folder, files)
    except subprocess.CalledProcessError as error:
        return error.stderr
