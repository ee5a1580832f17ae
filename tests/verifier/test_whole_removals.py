"""Deleted files, removed tests and folded branches get few doubts, and never none without evidence."""

import pytest

from sweeper.verifier.verifier import Verifier
from tests.verifier.support import checkout_of, doubts_about, encoded

PRIVATE = {
    "app/__init__.py": "",
    "app/main.py": "print(1)\n",
    "app/old/__init__.py": "",
    "app/old/_fax.py": "_A = 1\n",
}


def reasons(files, change):
    return sorted(doubt.key.split(": ")[1].split(" in ")[0] for doubt in doubts_about(files, change))


def test_a_private_file_that_nothing_leads_to_can_go():
    assert not reasons(PRIVATE, {"app/old/_fax.py": None})


@pytest.mark.parametrize(
    "other",
    [
        {"app/main.py": "from app.old import _fax\n"},
        {"app/main.py": "import importlib\nimportlib.import_module('app.old.' + input())\n"},
        {"app/main.py": "import pathlib\nprint(list(pathlib.Path('app/old').glob('*.py')))\n"},
        {"Procfile": "worker: python -m app.old._fax\n"},
        {"app/old/_fax.py": "print('sending')\n"},
        {"app/old/_fax.py": "def send(): pass\n"},
    ],
)
def test_whatever_may_lead_to_a_deleted_file_is_one_doubt(other):
    assert len(reasons(PRIVATE | other, {"app/old/_fax.py": None})) == 1


def test_a_public_file_is_not_doubted_name_by_name():
    files = {"app/__init__.py": "", "app/fax.py": "import os\ndef dial(): return os.sep\ndef send(): pass\n"}
    assert reasons(files, {"app/fax.py": None}) == ["public"]
    assert reasons(files | {"run.sh": "python app/fax.py\n"}, {"app/fax.py": None}) == [
        "file is named",
        "public",
    ]


def test_removed_tests_are_one_doubt():
    kept = "def test_kept(): pass\n"
    files = {"tests/test_fax.py": f"{kept}def test_dial(): pass\ndef test_send(): pass\n"}
    assert reasons(files, {"tests/test_fax.py": kept}) == ["removed"]


def test_a_folded_branch_is_one_doubt_that_needs_a_person():
    files = {
        "app/m.py": "try:\n    import queue\nexcept ImportError:\n    import Queue as queue\nprint(queue)\n"
    }
    (verification,) = Verifier(checkout_of(files)).verify(
        [encoded({"app/m.py": "import queue\nprint(queue)\n"})]
    )
    assert [doubt.line for doubt in verification.doubts] == [1]
    assert not verification.only_removes


def test_a_name_that_only_the_dropped_branch_bound_is_still_checked():
    files = {"app/m.py": "import os\nif os.sep:\n    _A = 1\nelse:\n    _B = 2\nprint(_B)\n"}
    assert reasons(files, {"app/m.py": "import os\n_A = 1\nprint(_B)\n"}) == ["folded", "still used"]
