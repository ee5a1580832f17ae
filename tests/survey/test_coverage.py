from tests.support.surveys import findings_of, survey_of

COPY = """
def _tally_{0}(rows):
    totals = {{}}
    for row in rows:
        key = row.name.strip().lower()
        if key not in totals:
            totals[key] = SCALE * row.start
        totals[key] += row.amount * row.rate
    return sorted(totals.items())

print(_tally_{0})
"""


def evidence(files):
    (finding,) = findings_of(survey_of(files), "duplicate-function")
    assert finding.patch.check.passed
    return [line for line in finding.candidate.evidence if "covers" in line]


def test_a_patch_says_when_it_covers_only_some_sites():
    files = {"app/a.py": "SCALE = 1\n" + "".join(map(COPY.format, "abc"))}
    assert evidence(files) == []
    other = {"app/b.py": "SCALE = 2\n" + COPY.format("d")}
    assert evidence(files | other) == ["The patch covers 3 of the 4 sites"]
