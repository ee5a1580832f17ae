"""What an incremental link needs: ids that other files cannot shift, and facts that know their file."""

import random

import pytest

from sweeper_analyzers.link.origins import Sourced
from tests.support.programs import random_package
from tests.support.surveys import survey_of

OUTSIDERS = {
    "tests/test_it.py": "import app, mock\n\napp.x = mock.patch('app.{0}')\nprint(app)\n",
    "scripts/load.py": "from app import *\nfrom app import {0}\n\nprint({0}, {0}.thing.size, 'some_word')\n",
    "jobs.yaml": "call: app.{0}\n",
}


def package(chance):
    files = random_package(chance)
    module = chance.choice([path for path in sorted(files) if "__init__" not in path])
    name = module.removesuffix(".py").rpartition("/")[2]
    return files | {path: text.format(name) for path, text in OUTSIDERS.items()}


def ids_in(project, path):
    return {symbol_id: project.site(symbol_id) for symbol_id in project.modules[path].ids}


def sourced_facts(project):
    usage = project.usage
    tables = vars(usage) | {"words": usage.words, "attributes": usage.attributes}
    return {
        (name, fact, origin.path)
        for name, table in tables.items()
        if isinstance(table, Sourced)
        for fact, origins in table.items()
        for origin in origins
    }


@pytest.mark.parametrize("seed", range(8))
def test_ids_do_not_depend_on_other_files(seed):
    chance = random.Random(seed)
    files = package(chance)
    before = survey_of(files).project
    kept, grown, dropped = chance.sample([path for path in before.modules if "__init__" not in path], 3)
    changed = files | {grown: files[grown] + "\nEXTRA = 1\n", "aaa.py": "def first(): ...\n"}
    del changed[dropped]
    after = survey_of(changed).project
    assert ids_in(after, kept) == ids_in(before, kept)
    assert len(after.definitions) == sum(len(module.facts.definitions) for module in after.modules.values())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("dropped", OUTSIDERS)
def test_dropping_a_file_that_nothing_imports_drops_exactly_its_facts(seed, dropped):
    files = package(random.Random(seed))
    before = sourced_facts(survey_of(files).project)
    own = {fact for fact in before if fact[2] == dropped}
    del files[dropped]
    assert own
    assert sourced_facts(survey_of(files).project) == before - own
