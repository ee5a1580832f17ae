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


def test_typed_code_gets_a_typed_constant():
    values = "".join(
        f"        {value},\n" for value in ('host="db"', "port=5432", "timeout=30", "ssl=True", "pool=4")
    )
    calls = (f"\n\ndef {name}() -> object:\n    return connect(\n{values}    )\n" for name in ("a", "b", "c"))
    survey = survey_of({"app/db.py": "from driver import connect\n" + "".join(calls)})
    (finding,) = findings_of(survey, "shared-config")
    assert finding.patch.check.passed and not finding.patch.check.verification.doubts
    assert survey.rewrite(finding.candidate, {})["app/db.py"].startswith(
        b"from typing import Any\n\nfrom driver import connect\n\n_CONNECT_DEFAULTS: dict[str, Any] = {\n"
    )
