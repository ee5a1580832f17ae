"""Deletes whole files, and definitions in others."""

from collections.abc import Mapping

import msgspec

from sweeper_analyzers.reach.removal import Removal
from sweeper_analyzers.rewriting import deletion_codemod
from sweeper_analyzers.rewriting.source import Source


def rewrite(encoded: bytes, sources: Mapping[str, Source]) -> list[Source]:
    removal = msgspec.msgpack.decode(encoded, type=Removal)
    edited = deletion_codemod.rewrite(removal.deletions, sources) if removal.deletions else []
    return [*edited, *(sources[path].deleted() for path in removal.files)]
