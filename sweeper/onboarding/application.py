"""Whether a repository looks like an application, whose code nobody imports from outside."""

import re
from pathlib import Path
from typing import NamedTuple

_METADATA = ("pyproject.toml", "setup.cfg", "setup.py")
_PACKAGED = re.compile(r"^\[(project|tool\.poetry|tool\.flit\.metadata|metadata)\]|\bsetup\(", re.MULTILINE)
_UNPUBLISHED = re.compile(r"Private :: Do Not Upload|^package(-mode)? *= *false", re.MULTILINE)
_FOR_DEVELOPERS = re.compile(r"Software Development :: Libraries|Typing :: Typed")
_FOR_END_USERS = re.compile(r"Intended Audience :: End Users|gui.scripts")
_DEPLOYMENT = ("Procfile", "Dockerfile", "docker*/Dockerfile", "*compose.y*ml", "app.yaml", "fly.toml")
_STARTERS = ("manage.py", "main.py", "app.py", "wsgi.py", "asgi.py")
_SAMPLE_FOLDERS = ("test", "example", "demo", "sample", "sandbox", "doc", ".")


class ApplicationSign(NamedTuple):
    reason: str
    is_sure: bool
    """False where libraries often show it too."""


def application_sign(root: Path) -> ApplicationSign | None:
    """Return the best sign that a repository is an application, or None if it has none."""
    paths = (root / name for name in _METADATA)
    metadata = "\n".join(path.read_text("utf-8-sig", "replace") for path in paths if path.is_file())
    if _UNPUBLISHED.search(metadata):
        return ApplicationSign("its metadata says that it is not published", True)
    if _FOR_DEVELOPERS.search(metadata):
        return None
    deployment, starter = _find(root, *_DEPLOYMENT), _find(root, *_STARTERS)
    is_packaged = _PACKAGED.search(metadata) or _find(
        root, "*/pyproject.toml", "*/*/pyproject.toml", "*/setup.py"
    )
    if (found := starter or deployment) and not is_packaged:
        return ApplicationSign(f"it has {found}, and is not packaged", True)
    if deployment and (server := _find(root, "[aw]sgi.py", "*/[aw]sgi.py")) and starter:
        return ApplicationSign(f"it has {deployment} and {server}", True)
    if _FOR_END_USERS.search(metadata):
        return ApplicationSign("its metadata says that it is for end users", False)
    return ApplicationSign(f"it has {deployment}", False) if deployment else None


def _find(root: Path, *patterns: str) -> str:
    """Return the first path that fits a pattern, outside tests and samples. Empty if there is none."""
    paths = (path.relative_to(root) for pattern in patterns for path in sorted(root.glob(pattern)))
    own = (path for path in paths if len(path.parts) == 1 or not _is_sample(path.parts[0]))
    return next((path.as_posix() for path in own), "")


def _is_sample(folder: str) -> bool:
    return folder.startswith(_SAMPLE_FOLDERS) and not folder.startswith("docker")
