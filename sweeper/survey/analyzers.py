"""The analyzers that one survey runs."""

from collections.abc import Sequence

from sweeper.errors import SweeperError
from sweeper.installation import code_digest
from sweeper_analyzers.analyzer import Analyzer
from sweeper_analyzers.candidates import Kind
from sweeper_analyzers.registry import BUILT_IN, PluginError, analyzers


def chosen_analyzers(disabled: Sequence[str]) -> list[Analyzer]:
    try:
        known = analyzers()
    except PluginError as error:
        raise SweeperError(f"{error}: mend or uninstall the package that provides it") from error
    for kind in disabled:
        if kind not in known and kind != Kind.SEMANTIC:
            raise SweeperError(
                f"analysis.disable names no kind of finding: {kind!r} is not one of {', '.join(known)}"
            )
    return [analyzer for kind, analyzer in known.items() if kind not in disabled]


def plugin_digest(chosen: Sequence[Analyzer]) -> str:
    """Of the plug-ins' code, so that nothing cached outlives an edit to it."""
    plugins = [each for each in chosen if each not in BUILT_IN]
    places = [each.find.__module__ for each in plugins]
    places += (each.codemod.rewrite.partition(":")[0] for each in plugins if each.codemod)
    return code_digest(*sorted({place.partition(".")[0] for place in places}))
