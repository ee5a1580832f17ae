"""Every example in an analyzer's guide is a test."""

import pytest

from sweeper_analyzers.guides import read_guide
from sweeper_analyzers.registry import BUILT_IN
from tests.support.surveys import findings_of, sites_of, survey_of


def examples(section):
    return [
        pytest.param(analyzer.kind, example, id=f"{analyzer.kind}: {example.why}")
        for analyzer in BUILT_IN
        for example in getattr(read_guide(analyzer.guide), section)
    ]


def as_written(text):
    return text.encode()


def with_crlf_and_bom(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.mark.parametrize(("kind", "example"), examples("ignore"))
def test_must_ignore(kind, example):
    survey = survey_of(example.files, **example.settings)
    assert [finding.candidate.title for finding in findings_of(survey, kind)] == []


@pytest.mark.parametrize("saved", [as_written, with_crlf_and_bom])
@pytest.mark.parametrize(("kind", "example"), examples("flag"))
def test_must_flag(kind, example, saved):
    survey = survey_of({path: saved(text) for path, text in example.files.items()}, **example.settings)
    findings = findings_of(survey, kind)
    assert [sites_of(finding) for finding in findings] == [set(example.sites)]
    (finding,) = findings
    if example.declined:
        assert finding.patch is None
        assert example.declined in finding.declined
    else:
        assert finding.declined == ""
        assert finding.patch.check.violations == ()
        assert survey.rewrite(finding.candidate, {}) == {
            path: saved(text) for path, text in example.after.items()
        }
