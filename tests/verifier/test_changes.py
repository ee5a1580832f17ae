"""Small changes: each wrong one gets a doubt, and each right one gets none.

The cases are in `changes/*.txt`. Each has these lines:

    == what the change does
    @ a path, which is app/m.py if none is given
    the file as a diff: `-` only before, `+` only after, a space in both
    ? a line of Python that is run before and after, with `m` imported

A wrong change must alter what its `?` lines print or raise, and a right one must not.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support.repos import write_files
from tests.verifier.support import doubts_about

RUN = """
import sys
try:
    exec(sys.argv[1])
except BaseException as error:
    print("raised", type(error).__name__)
"""


def read_case(text):
    title, *lines = text.splitlines()
    before, after, probe, path = defaultdict(str), defaultdict(str), [], "app/m.py"
    for line in filter(None, lines):
        mark, rest = line[0], line[1:]
        assert mark in "@?+- ", f"{title}: {line}"
        if mark == "@":
            path = rest.strip()
        elif mark == "?":
            probe.append(rest[1:])
        else:
            for version in {"-": [before], "+": [after], " ": [before, after]}[mark]:
                version[path] += f"{rest}\n"
    change = {path: after.get(path) for path in {*before, *after} if before.get(path) != after.get(path)}
    assert change, title
    if probe and "app/m.py" in before:
        probe.insert(0, "from app import m")
    return pytest.param({"app/__init__.py": ""} | before, change, "\n".join(probe), id=title)


def cases(pattern):
    paths = sorted(Path(__file__).with_name("changes").glob(pattern))
    texts = (text for path in paths for text in re.split(r"(?m)^== ", path.read_text("utf-8"))[1:])
    return list(map(read_case, texts))


def outputs(folder, files, change, probe):
    printed = []
    for edits in (files, change):
        write_files(folder, edits)
        done = subprocess.run(
            [sys.executable, "-BSc", RUN, probe], cwd=folder, capture_output=True, text=True
        )
        printed.append(done.stdout)
    assert printed[0] and "raised" not in printed[0], "the probe must work before the change"
    return printed


@pytest.mark.parametrize(("files", "change", "probe"), cases("wrong_*.txt"))
def test_a_wrong_change_is_doubted(files, change, probe, tmp_path):
    if probe:
        before, after = outputs(tmp_path, files, change, probe)
        assert before != after, "the change must really be wrong"
    doubts = doubts_about(files, change)
    assert doubts
    for doubt in doubts:
        assert doubt.path in files | change
        assert f"{doubt.path}:{doubt.line}" in doubt.text


@pytest.mark.parametrize(("files", "change", "probe"), cases("right.txt"))
def test_a_right_change_has_no_doubts(files, change, probe, tmp_path):
    if probe:
        before, after = outputs(tmp_path, files, change, probe)
        assert before == after, "the change must really be right"
    assert [doubt.text for doubt in doubts_about(files, change)] == []
