"""The model that names sound drafts, and writes the patches that no codemod can."""

from sweeper.jury.implementer.stage import implement_upheld, name_drafts

__all__ = ["implement_upheld", "name_drafts"]
