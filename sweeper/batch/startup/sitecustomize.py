"""Runs at the start of each Python process of a test command, in the repository's own interpreter.

It makes an editable install load the throw-away checkout, and reports unittest's outcomes.
That interpreter may be old and lack Sweeper, so this uses the standard library alone.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

ORIGINAL = os.environ["SWEEPER_RUN_ORIGINAL"]
CHECKOUT = os.environ["SWEEPER_RUN_CHECKOUT"]
UNITTEST_REPORT = os.environ["SWEEPER_RUN_UNITTEST"]


def twin(path: str) -> str:
    """The checkout's copy of a path in the user's working tree, or else the path itself."""
    real = os.path.realpath(path)
    if (real + os.sep).startswith(ORIGINAL + os.sep) and "site-packages" not in real[len(ORIGINAL) :]:
        copy = CHECKOUT + real[len(ORIGINAL) :]
        if os.path.exists(copy):
            return copy
    return path


def report_passes(results: Any) -> None:
    """Patch unittest's result class to append the id of each passing test to the report file."""
    add_success = results.addSuccess

    def report(self: Any, test: Any) -> None:
        # os.open, because the test may have left `open` mocked.
        descriptor = os.open(UNITTEST_REPORT, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, (test.id() + "\n").encode("utf-8", "replace"))
        os.close(descriptor)
        add_success(self, test)

    results.addSuccess = report


class Redirector:
    """Asks the other finders, and swaps what they find in the working tree for its twin."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Find a module as usual, but load the checkout's copy of a file in the original repository."""
        if name == "unittest.case":
            report_passes(sys.modules["unittest.result"].TestResult)
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if spec.has_location and spec.origin and twin(spec.origin) != spec.origin:
                return spec_from_file_location(name, twin(spec.origin))
            return spec
        return None


def run_hidden_sitecustomize() -> None:
    """Run the interpreter's own sitecustomize, which this file hides."""
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


sys.path[:] = [twin(entry) for entry in sys.path]
sys.meta_path.insert(0, Redirector())
run_hidden_sitecustomize()
