"""Generated programs give the same results after each patch, and after all of them."""

import random
from contextlib import suppress

from sweeper_analyzers.candidates import Declined
from tests.support.programs import random_package, results_of
from tests.support.surveys import survey_of


def test_patches_keep_behaviour(tmp_path):
    patched = set()
    for seed in range(12):
        files = random_package(random.Random(seed))
        survey = survey_of(files)
        checked = [each for each in survey.analysis.findings if each.patch]
        assert [each.patch.check.violations for each in checked if not each.patch.check.passed] == []
        ready = [
            each.candidate
            for each in checked
            if not each.patch.check.public_names_lost or each.candidate.kind != "unused-public"
        ]
        patched |= {(each.kind, each.variant) for each in ready}
        together, applied = {}, []
        for candidate in ready:
            with suppress(Declined):
                after = together | survey.rewrite(candidate, together)
                if survey.check([*applied, candidate], after).passed:
                    together, applied = after, [*applied, candidate]
        versions = [files, *(files | survey.rewrite(each, {}) for each in ready), files | together]
        before, *after = results_of(tmp_path / str(seed), versions)
        assert isinstance(before, list), before
        assert after == [before] * len(after), f"seed {seed}"
    assert patched >= {
        ("dead-code", "function"),
        ("dead-code", "method"),
        ("dead-code", "chain"),
        ("dead-code", "unreachable"),
        ("dead-code", "unread-local"),
        ("unused-import", "spare"),
        ("pass-through", "wrapper"),
        ("pass-through", "calls-parent"),
        ("pass-through", "repeats-parent"),
        ("shared-config", "dict"),
    }
