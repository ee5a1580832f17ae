"""A verifier that remembers an earlier state of the checkout says just what a fresh one says."""

import os
import random

from sweeper.verifier.verifier import Verifier
from tests.verifier.support import checkout_of, encoded

SCALE = int(os.environ.get("SWEEPER_TEST_SEEDS", "1"))
FILES = {
    "app/__init__.py": "",
    "app/base.py": "class Base:\n    def save(self, row):\n        return row\n",
    "app/rates.py": "RATE = 3\n\n\ndef clean(text):\n    return text.strip()\n",
    "app/notes.py": "def note(text):\n    return text\n",
    "app/jobs.py": """\
import json
from app import rates
from app.base import Base
from app.notes import note


class Job(Base):
    def save(self, row):
        return super().save(row)

    def _retry(self):
        return 1

    def cost(self, count):
        return self.price * count + 1


def _rotate():
    return 1


def _send(text):
    return note(text)


def run(text):
    return _send(text)
""",
    "app/tags.py": "from app.rates import RATE\n\n\ndef tag(text):\n    return text.strip() * RATE\n",
    "app/main.py": "from app import jobs, tags, views\nfrom app.jobs import Job\n",
    "app/spare.py": "",
    "app/views.py": "from app import forms\n\n\ndef show():\n    return 1\n",
    "app/forms.py": "from app import fields\n",
    "app/fields.py": "WIDTH = 3\n",
    "tests/test_jobs.py": "",
    "steps.xyz": "",
}
# Each is a path, then pairs of old and new text.
CHANGES = [
    ("app/jobs.py", "import json\n", ""),
    ("app/jobs.py", "from app import rates\n", ""),
    ("app/jobs.py", "def _rotate():\n    return 1\n", ""),
    ("app/jobs.py", "    def _retry(self):\n        return 1\n", ""),
    ("app/jobs.py", "    def save(self, row):\n        return super().save(row)\n", ""),
    ("app/jobs.py", "def _send(text):\n    return note(text)\n", "", "_send(text)", "note(text)"),
    (
        "app/jobs.py",
        "self.price * count + 1\n",
        "self._net(count) + 1\n\n    def _net(self, count):\n        return self.price * count\n",
    ),
    ("app/tags.py", "import RATE", "import RATE, clean", "text.strip()", "clean(text)"),
    ("app/views.py", "from app import forms\n", ""),
]
# Code that may be added to any module, and that matters to some change above.
ADDITIONS = [
    "from app.jobs import _rotate",
    "from app.jobs import json",
    "from app.jobs import *",
    "from app.tags import *",
    "import app.rates",
    "from app import spare",
    "from app.jobs import Job as Task",
    "from app.spare import Task\nprint(vars(Task))",
    "from app.spare import Task\nclass Heir(Task):\n    _net = 1",
    "from app.spare import make\nimport toolkit\ntoolkit.serve(make())",
    "def make():\n    from app.jobs import Job\n    return Job()",
    "NAME = '_rotate'",
    "PREFIX = '_re'",
    "PATH = 'app/jobs.py'",
    "print('loaded')",
    "def call(thing):\n    return thing._retry()",
    "def find(thing, verb):\n    return getattr(thing, '_' + verb)",
    "from app import jobs\nprint(dir(jobs))",
    "from app import jobs\njobs.note = print",
    "from app import rates\nrates.clean = print",
    "from unittest import mock\nPATCH = mock.patch('app.rates.clean')",
    "from app.jobs import Job\nprint(sorted(vars(Job)))",
    "from app.jobs import Job\nclass Heir(Job):\n    def _net(self, count):\n        return 0",
    "import toolkit\nfrom app.jobs import Job\ntoolkit.serve(Job())",
    "import toolkit\nclass Base(toolkit.Model):\n    def save(self, row):\n        return row",
    "class Base:\n    def save(self, item):\n        return item",
    "import sys\ndef note(text):\n    return sys._getframe(1).f_code.co_name",
    "def clean(text):\n    return text.lstrip()",
    "def broken(:\n    _rotate",
    "# A remark.",
    "from app.rates import *",
    "import app.views",
    "import app.notes",
    "import app\nprint(app.fields.WIDTH)",
    "from app.notes import note as WIDTH",
    "from app.base import Base\nclass Field(Base):\n    pass",
    "import sys\nsys.path.pop()\ndef late():\n    from app import fields",
]
# Files that come and go. Most change what some import means.
EXTRAS = [
    "app/extra.py",
    "app/rates/__init__.py",
    "app/fields/__init__.py",
    "app/json.py",
    "json.py",
    "toolkit.py",
    "tests/__init__.py",
    "__init__.py",
    "app/__init__.py",
    "app/fields.py",
]


def changes_to(files):
    changes = []
    for path, *pairs in CHANGES:
        text = files[path]
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            text = text.replace(old, new)
        changes.append(encoded({path: text}))
    return changes


def edited(files, rng):
    path, chance = rng.choice(sorted(FILES.keys() & files.keys())), rng.random()
    if chance < 0.2:
        extra = rng.choice(EXTRAS)
        others = {name: text for name, text in files.items() if name != extra}
        return others if extra in files else files | {extra: rng.choice(["", rng.choice(ADDITIONS)])}
    if chance < 0.35:
        path = rng.choice([name for name in FILES if files.get(name) != FILES[name]] or [path])
        return files | {path: FILES[path]}
    addition = rng.choice(ADDITIONS) + "\n"
    return files | {path: files[path] + addition if chance < 0.9 else addition + files[path]}


def test_memory_changes_no_answer():
    start = Verifier(checkout_of(FILES))
    first_answers = start.verify(changes_to(FILES))
    assert [verification.doubts for verification in first_answers] == [()] * len(CHANGES)
    turned = set()
    for seed in range(40 * SCALE):
        rng, files, memory, earlier = random.Random(seed), FILES, start.remember(), first_answers
        for _ in range(5):
            files = edited(files, rng)
            checkout, changes = checkout_of(files), changes_to(files)
            fresh = Verifier(checkout).verify(changes)
            verifier = Verifier(checkout, memory)
            edits = {path: text for path, text in files.items() if text != FILES.get(path)}
            assert verifier.verify(changes) == fresh, f"seed {seed}: {edits}"
            turned |= {index for index in range(len(fresh)) if fresh[index].doubts != earlier[index].doubts}
            memory, earlier = verifier.remember(), fresh
    assert len(turned) == len(CHANGES), "the edits must matter to every change"


def reviewed_again(edits):
    """Return the files of the changes for which the memory no longer serves."""
    start, changes = Verifier(checkout_of(FILES)), changes_to(FILES)
    start.verify(changes)
    later = Verifier(checkout_of(FILES | edits), start.remember())
    return {path for change in later.unanswered(changes) for path in change}


def test_an_answer_outlasts_edits_that_change_nothing_it_learned():
    assert reviewed_again({"app/fields.py": "# Sizes.\nWIDTH = 4\n\n\ndef wide():\n    return 1\n"}) == set()
    assert reviewed_again({"tools/__init__.py": "", "tools/count.py": "print(1)\n"}) == set()
    assert reviewed_again({"app/fields.py": "print('loaded')\n"}) == {"app/views.py"}
