"""The model that writes patches for upheld proposals which no codemod can fix."""

from sweeper.jury.implementer.stage import implement_upheld

__all__ = ["implement_upheld"]
