"""The analyzers that a sweep runs."""

from functools import cache
from importlib.metadata import entry_points

from sweeper_analyzers import (
    dead_branch,
    dead_code,
    dead_module,
    duplicates,
    pass_through,
    shared_config,
    test_only,
    unused_imports,
)
from sweeper_analyzers.analyzer import Analyzer

ENTRY_POINT_GROUP = "sweeper.analyzers"

BUILT_IN = (
    duplicates.DUPLICATE_FUNCTION,
    duplicates.DUPLICATE_BLOCK,
    shared_config.SHARED_CONFIG,
    pass_through.PASS_THROUGH,
    dead_code.DEAD_CODE,
    dead_code.UNUSED_PUBLIC,
    unused_imports.UNUSED_IMPORT,
    dead_module.DEAD_MODULE,
    test_only.TEST_ONLY,
    dead_branch.DEAD_BRANCH,
)


class PluginError(Exception):
    """An installed analyzer cannot be used."""


@cache
def analyzers() -> dict[str, Analyzer]:
    """Return the analyzers by kind: the built-in ones, then those that installed packages add."""
    found = {analyzer.kind: analyzer for analyzer in BUILT_IN}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            analyzer = entry.load()
        except Exception as error:
            raise PluginError(f"the analyzer {entry.value} does not load ({error})") from error
        if not isinstance(analyzer, Analyzer) or analyzer.kind in found:
            raise PluginError(f"{entry.value} is not an Analyzer with a kind of its own")
        found[analyzer.kind] = analyzer
    return found
