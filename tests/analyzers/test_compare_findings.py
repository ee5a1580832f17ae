"""scripts/compare_findings.py shows what differs between two surveys, and nothing else."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts/compare_findings.py"))


def report(code):
    return SCRIPT["report_of"](None, SCRIPT["Suite"]("sample", {"": ({"app/a.py": code}, {})}))


def test_a_changed_patch_is_shown_and_counted(capsys):
    old, new = report(b"def _spare():\n    return 1\n"), report(b"def _spare():\n    return 2\n")
    assert SCRIPT["print_differences"]("sample", old, old) == 0
    capsys.readouterr()
    assert SCRIPT["print_differences"]("sample", old, new) == 1
    assert capsys.readouterr().out.splitlines()[:3] == [
        "== sample: dead-code app/a.py:1",
        "-patch: -    return 1",
        "+patch: -    return 2",
    ]
