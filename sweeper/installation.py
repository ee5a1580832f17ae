"""Tells one installation from another. Installs from git share one version number, so the code is hashed."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path


@cache
def installation() -> str:
    """Return a text that identifies this installation.

    It changes with anything of ours that can change a result, so it must match on every node.
    """
    return f"Sweeper code {code_digest('sweeper', 'sweeper_analyzers')} with libcst {version('libcst')}"


def code_digest(*modules: str) -> str:
    """Hash the code and TOML data of top-level modules and packages, without importing them."""
    digest = hashlib.sha256()
    for spec in filter(None, map(find_spec, modules)):
        folders = spec.submodule_search_locations or ()
        paths = [f"{folder}/{name}" for top in folders for folder, _, names in os.walk(top) for name in names]
        for path in sorted(paths or filter(None, [spec.origin])):
            if path.endswith((".py", ".toml")):
                digest.update(Path(path).read_bytes())
    return digest.hexdigest()[:12]
