"""Settings for the models and what they may spend."""

from pydantic import Field

from sweeper.config.section import Section


class Budget(Section):
    tokens: int = Field(500_000, ge=0)
    """The hard cap on input and output tokens for one command."""


class Seat(Section):
    model: str
    """Any litellm model name."""
    api_base: str | None = None
    """The endpoint, where it is not the provider's own."""
    api_key_env: str | None = None
    """The environment variable that holds the key, where it is not the provider's usual one."""
    persona: str | None = None
    family: str | None = None
    reasoning: str | None = None


class JurySettings(Section):
    pass
