"""Generated programs run before and after a merge with a mistake. None that differs is free of doubts."""

import ast
import os
import random
import sys
from collections import Counter

import pytest

from sweeper.verifier.verifier import Verifier
from sweeper_analyzers.duplicates.codemod import readability
from tests.analyzers.test_duplicate_behaviour import (
    behaviour_of_module,
    behaviour_of_package,
    only_duplicates,
    package_with_functions,
    package_with_methods,
    patches_of,
    program_with_blocks,
)
from tests.verifier.mutations import MUTATIONS, mutated
from tests.verifier.support import checkout_of, encoded

SCALE = int(os.environ.get("SWEEPER_TEST_SEEDS", "1"))
pytestmark = pytest.mark.filterwarnings("ignore:coroutine", "ignore::SyntaxWarning")


def merges(seeds, write_program):
    """Yield each program that gets a patch, with the files that the patch changes."""
    for seed in seeds:
        rng = random.Random(seed)
        files = write_program(rng)
        for _, after in patches_of(only_duplicates(files)):
            yield rng, files, {path: content.decode() for path, content in after.items()}


def or_error(observe, files):
    """A mutant may fail in ways that the generators never do."""
    try:
        return observe(files)
    except Exception as error:
        return type(error)


def try_mutants(rng, files, merged, observe, counts):
    verifier, expected = Verifier(checkout_of(files)), observe(files)
    (verification,) = verifier.verify([encoded(merged)])
    counts["merges"] += 1
    if verification.doubts:
        # Its mutants would be doubted for the same reason, and show nothing.
        return
    counts["trusted merges"] += 1
    assert observe(files | merged) == expected
    reformatted = {path: ast.unparse(ast.parse(code)) for path, code in merged.items()}
    assert verifier.verify([encoded(reformatted)])[0].doubts == (), "mutants are reformatted in the same way"
    for mutation in MUTATIONS:
        path = rng.choice(sorted(merged))
        if code := mutated(files.get(path, ""), merged[path], mutation, rng):
            mutant = merged | {path: code}
            (verification,) = verifier.verify([encoded(mutant)])
            counts["mutants"] += 1
            counts["trusted mutants"] += not verification.doubts
            if or_error(observe, files | mutant) != expected:
                counts["differing"] += 1
                counts[mutation.__name__] += 1
                assert verification.doubts, f"{mutation.__name__}:\n{files[path]}\nbecame\n{code}"


def test_mutated_extractions(monkeypatch):
    for check in ("check_boundaries", "check_interface", "check_saving"):
        monkeypatch.setattr(readability, check, lambda *_: None)

    def write_program(rng):
        # The verifier doubts any function with `except*`, which would leave few merges to mutate.
        return {
            "app/__init__.py": "",
            "app/program.py": program_with_blocks(rng).replace("except*", "except"),
        }

    def observe(files):
        # Unlike `==`, the text tells 1 from 1.0.
        return repr(behaviour_of_module(files["app/program.py"]))

    counts = Counter()
    for rng, files, merged in merges(range(100 * SCALE), write_program):
        try_mutants(rng, files, merged, observe, counts)
    print(counts)
    assert counts["trusted merges"] > counts["merges"] / 2
    assert counts["differing"] >= 60
    assert sum(counts[mutation.__name__] > 0 for mutation in MUTATIONS) >= 14


@pytest.mark.parametrize("write_package", [package_with_functions, package_with_methods])
def test_mutated_merges_of_functions(write_package, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    counts = Counter()
    for rng, files, merged in merges(range(16 * SCALE), lambda rng: write_package(rng, "shop")):
        public = []

        def observe(files, public=public):
            try:
                return behaviour_of_package(tmp_path_factory.mktemp("run"), "shop", files, public)
            finally:
                for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
                    del sys.modules[name]

        # Python refuses some of the generated class hierarchies.
        if or_error(observe, files) is not TypeError:
            try_mutants(rng, files, merged, observe, counts)
    print(counts)
    assert counts["trusted merges"] > counts["merges"] / 2
    assert counts["differing"] >= 25
