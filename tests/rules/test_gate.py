from sweeper_analyzers.candidates import Candidate, Site
from tests.support.surveys import survey_of

DEAD = "def _unused():\n    return 1\n"
THEMES = "".join(
    f'{name} = {{"font": "serif", "size": 12, "gap": 4, "a": {n}, "b": {n}, "c": {n}}}\n'
    for n, name in enumerate("XYZ")
)


def refuted(survey):
    findings = survey.analysis.findings
    return {(f.candidate.sites[0].path, each.rule) for f in findings for each in f.refutations}


def test_a_consolidation_needs_two_sites():
    survey = survey_of({"app/a.py": DEAD})
    sites = (Site("app/a.py", 1, 2, "_unused"),)
    lone = Candidate(kind="duplicate-block", variant="", title="t", why="w", sites=sites, lines_saved=1)
    assert [each.rule for each in survey.examine(lone).refutations] == [1]


def test_the_overlap_of_shared_configuration_is_adjustable():
    assert refuted(survey_of({"app/themes.py": THEMES})) == {("app/themes.py", 2)}
    lenient = survey_of({"app/themes.py": THEMES}, analysis={"config_overlap": 0.5})
    assert refuted(lenient) == set()
    assert "shared-config" in {f.candidate.kind for f in lenient.analysis.findings}


def test_untouchable_files_refute_by_number_and_get_no_patch():
    files = dict.fromkeys(["app/_vendor/a.py", "app/core.py", "app/billing.py"], DEAD)
    rule = {"number": 12, "text": "Billing is audited.", "protect": ["billing.py"]}
    survey = survey_of(files, paths={"protected": ["core.py"]}, rules=[rule])
    assert refuted(survey) == {("app/_vendor/a.py", 8), ("app/core.py", 8), ("app/billing.py", 12)}
    assert [f.patch for f in survey.analysis.findings] == [None] * 3
