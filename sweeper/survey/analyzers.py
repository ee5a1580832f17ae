"""The analyzers that one survey runs, and their own settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from sweeper.errors import SweeperError
from sweeper.installation import code_digest
from sweeper.kinds import OWN_KINDS, installed_analyzers
from sweeper_analyzers.analyzer import Analyzer


def chosen_analyzers(disabled: Sequence[str]) -> list[Analyzer]:
    """Return the installed analyzers that are not disabled. Raises if a disabled kind is unknown."""
    known = installed_analyzers()
    for kind in disabled:
        if kind not in known and kind not in OWN_KINDS:
            raise SweeperError(
                f"analysis.disable names no kind of finding: {kind!r} is not one of {', '.join(known)}"
            )
    return [analyzer for kind, analyzer in known.items() if kind not in disabled]


def own_settings(tables: Mapping[str, Mapping[str, Any]]) -> dict[str, msgspec.Struct]:
    """Return the settings of each analyzer that declares some, from the tables of `analysis.options`."""
    shapes = {
        kind: analyzer.settings for kind, analyzer in installed_analyzers().items() if analyzer.settings
    }
    if unknown := sorted(tables.keys() - shapes.keys()):
        raise SweeperError(
            f"analysis.options.{unknown[0]}: no installed analyzer of that kind has settings."
            " Install its plug-in, or remove the table."
        )
    return {kind: _convert(kind, tables.get(kind, {}), shape) for kind, shape in shapes.items()}


def _convert(kind: str, table: Mapping[str, Any], shape: type[msgspec.Struct]) -> msgspec.Struct:
    """Validate an analyzer's table of options, and return it as that analyzer's settings."""
    names = [field.encode_name for field in msgspec.structs.fields(shape)]
    if unknown := sorted(table.keys() - names):
        raise SweeperError(
            f"analysis.options.{kind} has no setting {unknown[0]!r}. Choose from {', '.join(names)}."
        )
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise SweeperError(f"analysis.options.{kind} is not valid: {error}") from error


def plugin_digest(chosen: Sequence[Analyzer]) -> str:
    """Return a hash of the plug-ins' code, so that nothing cached outlives an edit to it."""
    plugins = [analyzer for analyzer in chosen if analyzer.kind not in OWN_KINDS]
    places = [plugin.find.__module__ for plugin in plugins]
    places += (fact.read.__module__ for plugin in plugins for fact in plugin.facts)
    places += (plugin.codemod.rewrite.partition(":")[0] for plugin in plugins if plugin.codemod)
    return code_digest(*sorted({place.partition(".")[0] for place in places}))
