from tests.support.surveys import findings_of, survey_of


def test_a_file_full_of_debt_gets_its_largest_patches_first():
    functions = (f"def _f{size}():\n" + f"    print({size})\n" * size for size in range(1, 34))
    findings = findings_of(survey_of({"app/junk.py": "".join(functions)}), "dead-code")
    waiting = {each.candidate.sites[0].symbol: each.declined for each in findings if each.patch is None}
    assert len(findings) == 33
    assert sorted(waiting) == ["_f1", "_f2", "_f3"]
    assert all("at most 30 patches" in reason for reason in waiting.values())
