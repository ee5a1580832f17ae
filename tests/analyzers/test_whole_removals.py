"""How dead modules and test-only code get on with other proposals and with the rules."""

from msgspec.structs import replace

from tests.support.surveys import findings_of, survey_of

APPLICATION = {"application": True}
DEAD_FILE = {
    "app/__main__.py": "print('shop')\n",
    "app/fax.py": "import os\n\n\ndef _dial():\n    return 1\n\n\ndef send():\n    return 2\n",
}
TESTED = {
    "app/prices.py": "def gross(net):\n    return net * 2\n\n\ndef _half(net):\n    return net / 2\n",
    "tests/test_prices.py": (
        "from app.prices import _half, gross\n\n\ndef test_gross():\n    assert gross(1) == 2\n\n\n"
        "def test_half():\n    assert _half(2) == 1\n"
    ),
}


def kinds_in(files, **analysis):
    findings = survey_of(files, analysis=APPLICATION | analysis).analysis.findings
    return {finding.candidate.kind for finding in findings}


def test_a_dead_module_is_not_also_proposed_piece_by_piece():
    assert kinds_in(DEAD_FILE) == {"dead-module"}
    assert kinds_in(DEAD_FILE, disable=["dead-module"]) == {"dead-code", "unused-import"}


def test_a_comment_keeps_a_module_and_what_it_imports():
    kept = {"app/shell.py": "# sweeper: ignore-file[dead-module]\nfrom app.fax import send\n\nSEND = send\n"}
    assert "dead-module" not in kinds_in(DEAD_FILE | kept)


def test_an_import_may_share_its_name_with_a_function():
    code = "import sys\n\nif sys.version_info >= (3,):\n    def quote(text):\n        return text\nelse:\n"
    files = {"app/text.py": f"{code}    from urllib import quote\n"}
    survey = survey_of(files, analysis={"options": {"dead-branch": {"python": "3.9"}}})
    (finding,) = findings_of(survey, "dead-branch")
    assert finding.patch.check.passed


def test_copies_are_not_merged_into_a_dead_module():
    copy = (
        "def total(rows):\n    result = 0\n    for row in rows:\n        if row.is_paid and row.amount > 0:\n"
        "            result += row.amount * row.rate\n        elif row.is_refund:\n"
        "            result -= row.amount\n    return round(result, 2)\n"
    )
    files = {f"app/{name}.py": copy for name in ("a_old", "cart", "till")}
    files["app/__main__.py"] = "from app import cart, till\n\nprint(cart.total([]), till.total([]))\n"
    (finding,) = findings_of(survey_of(files, analysis=APPLICATION), "duplicate-function")
    assert finding.patch is None
    assert "app/a_old.py" in finding.declined


def test_only_the_tests_among_the_sites_of_such_a_kind_may_be_lost():
    survey = survey_of(TESTED)
    (finding,) = findings_of(survey, "test-only")
    after = survey.rewrite(finding.candidate, {})

    def rules_broken(candidate, edits):
        return {violation.rule for violation in survey.check([candidate], edits).violations}

    assert not rules_broken(finding.candidate, after)
    assert 9 in rules_broken(finding.candidate, after | {"tests/test_prices.py": b""})
    assert 9 in rules_broken(replace(finding.candidate, kind="dead-code"), after)
