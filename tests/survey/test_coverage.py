from textwrap import indent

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


def test_a_copy_that_stays_beside_a_new_helper_is_not_counted_as_covered():
    def holder(name):
        method = COPY.format(name.lower()).partition("print")[0].replace("(rows)", "(self, rows)")
        return f"class {name}:{indent(method, '    ')}\nprint({name}()._tally_{name.lower()})\n"

    files = {"app/a.py": "SCALE = 1\n" + "".join(map(holder, "ABC")), "app/b.py": f"SCALE = 2\n{holder('D')}"}
    assert evidence(files) == ["The patch covers 3 of the 4 sites"]
