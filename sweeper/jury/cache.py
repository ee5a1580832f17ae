"""What models have said, on disk under the hash of all that they were asked."""

import os
import tempfile
import time
from pathlib import Path
from typing import TypeVar

import msgspec

from sweeper.checksums import if_intact, with_checksum
from sweeper.errors import SweeperError

T = TypeVar("T")

_KEEP_SECONDS = 30 * 24 * 3600


class ReplyCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str, shape: type[T]) -> T | None:
        try:
            encoded = if_intact(key, (self._folder / key).read_bytes())
            return msgspec.json.decode(encoded, type=shape) if encoded else None
        except (OSError, msgspec.DecodeError):
            return None

    def put(self, key: str, said: object, *, durable: bool = True) -> None:
        """Save a reply atomically. If durable it is on the disk, so that no crash makes us pay again."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(with_checksum(key, msgspec.json.encode(said)))
                if durable:
                    draft.flush()
                    os.fsync(draft.fileno())
            os.replace(draft.name, self._folder / key)
        except OSError as error:
            raise SweeperError(
                f"Cannot save a model's reply in {self._folder}: {error.strerror}."
                " Free some space or pass another --db; the replies so far are kept."
            ) from error

    def prune(self) -> None:
        """Delete old replies. Their rulings are in the database."""
        for file in self._folder.glob("*"):
            if file.stat().st_mtime < time.time() - _KEEP_SECONDS:
                file.unlink()
