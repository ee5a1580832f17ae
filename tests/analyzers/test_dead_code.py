"""Deletions that a guide's example cannot show."""

from tests.support.surveys import findings_of, sites_of, survey_of

FEED = """
def _sort(entries):
    return sorted(entries)


def newest(entries):
    {exit}
    return _sort(entries)[-1]
"""


def test_a_helper_of_unreachable_code_goes_with_it():
    survey = survey_of({"app/feed.py": FEED.format(exit="return max(entries)")})
    helper, statements = findings_of(survey, "dead-code")
    assert (sites_of(helper), helper.patch) == ({"app/feed.py:_sort"}, None)
    assert "must go first" in helper.declined
    next_night = survey_of(survey.rewrite(statements.candidate, {}))
    assert statements.patch.check.passed
    assert findings_of(next_night, "dead-code") == []


def test_code_that_is_only_switched_off_keeps_its_helper():
    survey = survey_of({"app/feed.py": FEED.format(exit="return")})
    assert [sites_of(finding) for finding in findings_of(survey, "dead-code")] == [{"app/feed.py:newest"}]


def test_inlining_is_doubted_where_an_argument_may_replace_what_it_calls():
    code = (
        "class Mailer:\n    def send(self, text):\n        return text\n\n"
        "    def _send(self, text):\n        return self.send(text)\n\n"
        "    def mute(self):\n        self.send = len\n        return 'muted'\n\n"
        "    def run(self):\n        return self._send(self.mute())\n"
    )
    (finding,) = findings_of(survey_of({"app/mail.py": code}), "pass-through")
    assert finding.patch.check.verification.doubts


def test_methods_hidden_by_an_unread_base_are_counted_until_its_source_is_found(tmp_path):
    files = {
        "app/jobs.py": "import queues\n\n\nclass Job(queues.Task):\n    def _run(self): ...\n"
        "    def _old(self): ...\n    def _named(self): ...\n\n\nJob()._named()\n"
    }
    (note,) = survey_of(files).analysis.notes
    assert note.startswith("2 methods") and "queues" in note and "site_packages" in note

    (tmp_path / "queues.py").write_text("class Task:\n    def _run(self): ...\n")
    analysis = survey_of(files, analysis={"site_packages": [str(tmp_path)]}).analysis
    assert not analysis.notes
    assert [finding.candidate.sites[0].symbol for finding in analysis.findings] == ["Job._old"]
