"""Checksums for cache entries, so that one whose bytes were cut or changed counts as missing."""

from hashlib import sha256

_SIZE = 16


def with_checksum(key: str, value: bytes) -> bytes:
    """Return the bytes to store. The checksum covers the key, so no entry can pass for another."""
    return _checksum(key, value) + value


def if_intact(key: str, stored: bytes) -> bytes | None:
    """Return the value that `with_checksum` was given, or None if the stored bytes are damaged."""
    value = stored[_SIZE:]
    return value if stored[:_SIZE] == _checksum(key, value) else None


def _checksum(key: str, value: bytes) -> bytes:
    digest = sha256(f"{key}\0".encode())
    digest.update(value)
    return digest.digest()[:_SIZE]
