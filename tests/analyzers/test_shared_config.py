"""What is said of shared configuration is published, so it holds none of the values."""

from tests.support.surveys import findings_of, survey_of

DATABASE = "{0} = dict(host='db.internal', password='hunter2-x', pin=918273, token='{1}', pool=size())\n"


def test_evidence_shows_where_values_agree_without_quoting_them():
    code = "".join(map(DATABASE.format, ("MAIN", "COPY", "LOGS"), ("tok-one", "tok-two", "tok-one")))
    (finding,) = findings_of(survey_of({"app/local_settings.py": code}), "shared-config")
    assert finding.candidate.evidence[2:] == (
        "password: the same in all",
        "pin: the same in all",
        "token: A | B | A",
        "pool: (computed) | (computed) | (computed)",
    )
    assert not [value for value in ("db.internal", "hunter2", "918273", "tok-") if value in repr(finding)]
