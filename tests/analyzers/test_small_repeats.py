"""Small helpers, constants, scattered steps and expressions: their strength, evidence and rule 5."""

from pathlib import Path

import pytest

import sweeper_analyzers
from sweeper.guides import read_guide
from tests.support.surveys import findings_of, sites_of, survey_of

NOW = "import time\n\n\ndef {0}():\n    return int(time.time() * 1000)\n\n\ndef stamp():\n    print({0}())\n"
AS_OBJECT = "def _as_object(value):\n{}\n\n\nprint(_as_object(1))\n"


def clocks(*names):
    return {f"app/part{number}.py": NOW.format(name) for number, name in enumerate(names)}


def only(files, kind):
    (finding,) = findings_of(survey_of(files), kind)
    return finding


def example(guide, start):
    flags = read_guide(Path(sweeper_analyzers.__file__).parent / guide).flag
    return next(flag.files for flag in flags if flag.why.startswith(start))


def test_two_small_helpers_are_weak_and_four_are_strong():
    two, four = (only(clocks(*["_now_ms"] * count), "duplicate-function") for count in (2, 4))
    assert two.candidate.strength < 0.5 <= four.candidate.strength
    assert four.patch.check.passed


def test_a_copy_that_other_modules_use_is_named():
    files = clocks("_now_ms", "_now_ms", "now_ms") | {
        "app/cli.py": "from app.part2 import now_ms\nnow_ms()\n"
    }
    assert (
        "now_ms in app/part2.py already does this job" in only(files, "duplicate-function").candidate.evidence
    )


def test_a_namesake_that_says_it_in_another_way_joins_the_group():
    short = AS_OBJECT.format("    return dict(value) if isinstance(value, dict) else None")
    long = AS_OBJECT.format("    if isinstance(value, dict):\n        return dict(value)\n    return None")
    finding = only({"app/a.py": short, "app/b.py": short, "app/c.py": long}, "duplicate-function")
    assert sites_of(finding) == {f"app/{name}.py:_as_object" for name in "abc"}


@pytest.mark.parametrize(("section", "is_linked"), [("sidebar", True), ("usage", False)])
def test_only_a_function_with_the_same_literals_does_the_job(section, is_linked):
    code = (
        "import json\n\n\ndef {}(path):\n    with open(path, encoding='utf-8') as stream:\n"
        "        state = json.load(stream)\n    if not isinstance(state, dict):\n"
        "        raise ValueError(path)\n    return sorted(state.get({!r}, []))\n"
    )
    files = {
        "app/sidebar.py": code.format("read_state", "sidebar"),
        "app/usage.py": code.format("_read", section) + "\n\nprint(_read('a'))\n",
        "app/cli.py": "from app.sidebar import read_state\nread_state('a')\n",
    }
    evidence = only(files, "duplicate-function").candidate.evidence
    assert ("read_state in app/sidebar.py already does this job" in evidence) == is_linked


def test_an_expression_whose_name_is_a_local_there_is_not_the_helper():
    files = example("duplicates/block_guide.toml", "An expression is written out")
    shadowed = files["app/leases.py"].replace("(lease)", "(lease, time)")
    assert not findings_of(survey_of(files | {"app/leases.py": shadowed}), "duplicate-block")


@pytest.mark.parametrize(("tested", "found"), [("row", 1), ("other", 0)])
def test_an_expression_must_use_its_variables_as_the_helper_does(tested, found):
    code = (
        "def fields(value):\n    return sorted(value.keys()) if isinstance(value, dict) else list()\n\n\n"
        "def show(row, other):\n"
        f"    yield sorted(row.keys()) if isinstance({tested}, dict) else list()\n"
        f"    return sorted(row.keys()) if isinstance({tested}, dict) else list()\n"
    )
    assert len(findings_of(survey_of({"app/rows.py": code}), "duplicate-block")) == found


def test_scattered_steps_are_listed_by_line():
    finding = only(example("duplicates/block_guide.toml", "Two functions take"), "duplicate-block")
    assert finding.candidate.evidence[0] == "in export_orders, they start at lines 6, 8, 10 and 13"
    assert finding.candidate.strength < 0.5


def test_a_repeated_constant_is_not_quoted():
    code = "TOKEN = 'hunter2-hunter2-hunter2'\n\n\ndef token():\n    return TOKEN\n"
    assert "hunter2" not in repr(only({"app/a.py": code, "app/b.py": code}, "shared-config"))


@pytest.mark.parametrize(
    ("guide", "start", "kind", "path", "edits"),
    [
        (
            "duplicates/block_guide.toml",
            "An expression is written out",
            "duplicate-block",
            "app/leases.py",
            {"import time": "from app.clock import now_ms", "int(time.time() * 1000)": "now_ms()"},
        ),
        (
            "shared_config/guide.toml",
            "Two modules define",
            "shared-config",
            "app/chats.py",
            {
                "import re\n\n": "",
                '_CHAT_ID = re.compile("^[A-Za-z0-9_:-]{1,64}$")': "from app.index import CHAT_ID",
            }
            | {"return _CHAT_ID": "return CHAT_ID"},
        ),
    ],
)
def test_a_written_patch_must_remove_the_repetition(guide, start, kind, path, edits):
    files = example(guide, start)
    survey = survey_of(files)
    (finding,) = findings_of(survey, kind)
    mended = files[path]
    for old, new in edits.items():
        mended = mended.replace(old, new)

    def violations(text):
        patch = survey.patch(finding.candidate, {path: text.encode()}, "submitted")
        return [violation.evidence for violation in patch.check.violations]

    assert violations(mended) == []
    assert any("still finds it" in evidence for evidence in violations(files[path] + "# Later.\n"))
