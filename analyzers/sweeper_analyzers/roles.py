"""What a file is for, which decides whether it may be reported or edited."""

from enum import StrEnum


class Role(StrEnum):
    PRODUCTION = "production"
    TEST = "test"
    FIXTURE = "fixture"
    """Input data for tests that happens to be Python, often wrong on purpose."""
    GENERATED = "generated"
    VENDORED = "vendored"
    MIGRATION = "migration"
    PROTECTED = "protected"
    EXCLUDED = "excluded"
    """Still read for the names it uses, but never reported, edited or shown to a model."""


EDITABLE = frozenset({Role.PRODUCTION, Role.TEST})
