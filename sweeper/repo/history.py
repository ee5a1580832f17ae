"""What git remembers: how often files change, where they moved, and which repository this is."""

import os
import re
import tempfile
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct, field

from sweeper.checksums import if_intact, with_checksum
from sweeper.repo.git import OFFLINE, GitError, fields, git, head_commit, is_repository
from sweeper.repo.listing import escaped_name, list_files, read_regular

_YEAR = 365 * 24 * 3600
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")


class History(Struct, frozen=True):
    commits: dict[str, int] = field(default_factory=dict)
    """For each Python file, the commits that changed it in the year up to HEAD."""
    shallow: bool = False
    """The clone lacks history, so `commits` is too low."""
    identity: tuple[str, ...] = ()
    """The ids of the root commits, or nothing if they are unknown."""
    committed_at: datetime | None = None
    """When HEAD was committed, in UTC."""


class _Log(Struct):
    head: str
    roots: list[str]
    changes: list[tuple[int, list[str]]]
    """The time of each commit, and the Python files that it changed."""


def read_history(root: Path, cache_dir: Path | None = None) -> History:
    """Read what git's log says of the Python files.

    With a `cache_dir`, only the commits made since the last call are read.
    """
    head = head_commit(root)
    if head is None:
        return History()
    seconds = int(git(root, "rev-list", "--timestamp", "-1", head).split()[0])
    committed_at = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    cache = cache_dir / "history.msgpack" if cache_dir and not shallow else None
    log = _load(cache) if cache else None
    if log is None or log.head != head:
        try:
            log = _read_log(root, head, log, shallow)
        except GitError:
            # A clone made with --filter=tree:0 has commits, but not what they changed.
            return History(shallow=True, committed_at=committed_at)
        if cache:
            with suppress(OSError):
                cache.write_bytes(with_checksum(cache.name, msgspec.msgpack.encode(log)))
    commits = Counter(path for _, paths in log.changes for path in paths)
    return History(dict(commits), shallow, () if shallow else tuple(log.roots), committed_at)


def _load(cache: Path) -> _Log | None:
    try:
        encoded = if_intact(cache.name, cache.read_bytes())
        return msgspec.msgpack.decode(encoded, type=_Log) if encoded else None
    except (OSError, ValueError):
        return None


def _is_ancestor(root: Path, commit: str, head: str) -> bool:
    try:
        git(root, "merge-base", "--is-ancestor", "--end-of-options", commit, head, env=OFFLINE)
    except GitError:
        return False
    return True


def _read_log(root: Path, head: str, known: _Log | None, shallow: bool) -> _Log:
    """Return the root commits and the Python changes of the year up to `head`, extending `known`."""
    if known is None or not _is_ancestor(root, known.head, head):
        known, span = _Log(head, [], []), head
    else:
        span = f"{known.head}..{head}"
    since = max(0, int(git(root, "rev-list", "--timestamp", "-1", head).split()[0]) - _YEAR)
    roots = git(root, "rev-list", "--max-parents=0", span).decode().split()
    commits = git(root, "rev-list", "--no-merges", f"--max-age={since}", span)
    # The oldest commit of a shallow clone seems to add every file.
    options = ["--stdin", "-r", "-z", "--name-only", "--format=/%ct", *([] if shallow else ["--root"])]
    changes = [change for change in known.changes if change[0] >= since]
    for entry in fields(git(root, "diff-tree", *options, stdin=commits, env=OFFLINE)):
        if entry.startswith("/"):
            changes.append((int(entry[1:]), []))
        elif entry.endswith(".py"):
            changes[-1][1].append(escaped_name(entry.removeprefix("\n")))
    return _Log(head, sorted(known.roots + roots), changes)


def renames(root: Path, since_commit: str) -> dict[str, str]:
    """Return the Python files that moved between the commit and the working tree, old path to new, staged or
    not.
    """
    if not (is_repository(root) and _COMMIT_ID.fullmatch(since_commit)):
        return {}
    try:
        entries = fields(git(root, "ls-tree", "-r", "-z", since_commit, env=OFFLINE))
        before = {entry.partition("\t")[2]: entry for entry in entries if entry.endswith(".py")}
        kept = [entry for name, entry in before.items() if os.path.lexists(f"{root}/{name}")]
        if len(kept) == len(before):
            return {}
        added = [name for name in list_files(root)[0] if name.endswith(".py") and name not in before]
        return _match(root, since_commit, kept, added)
    except GitError:
        # The commit was rebased away, or lies beyond a shallow clone.
        return {}


def _match(root: Path, commit: str, kept: list[str], added: list[str]) -> dict[str, str]:
    """Pair removed files with added ones, in a scratch index and object store.

    `git diff` would miss untracked files and run filters.
    """
    objects = os.fsdecode(git(root, "rev-parse", "--git-path", "objects")).removesuffix("\n")
    with tempfile.TemporaryDirectory(prefix="sweeper-") as scratch:
        os.makedirs(f"{scratch}/objects/info")
        Path(scratch, "objects/info/alternates").write_bytes(os.fsencode(root / objects))
        env = {**OFFLINE, "GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
        copies = {}
        for number, name in enumerate(added):
            with suppress(OSError):
                if content := read_regular(f"{root}/{name}"):
                    Path(scratch, str(number)).write_bytes(content)
                    copies[name] = f"{scratch}/{number}\n"
        paths = os.fsencode("".join(copies.values()))
        blobs = git(root, "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths, env=env).split()
        entries = kept + [f"100644 {blob.decode()}\t{name}" for name, blob in zip(copies, blobs, strict=True)]
        index = os.fsencode("".join(f"{entry}\0" for entry in entries))
        git(root, "update-index", "--no-split-index", "-z", "--index-info", stdin=index, env=env)
        options = ["--cached", "-z", "-M", "--name-status", "--diff-filter=R"]
        moves = fields(git(root, "diff-index", *options, commit, "--", "*.py", env=env))
    return {escaped_name(old): escaped_name(new) for old, new in zip(moves[1::3], moves[2::3], strict=True)}
