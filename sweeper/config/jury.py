"""Settings for the models and what they may spend."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from sweeper.config.section import Section

Stage = Literal["jury", "judge", "explore", "implementer", "council", "calibration"]
Reasoning = Literal["none", "minimal", "low", "medium", "high"]


class Shares(Section):
    """How a sweep divides its budget. Votes and councils get the rest, and whatever a stage leaves."""

    explore: float = Field(default=0.333, ge=0, le=1)
    """The most that file readings may take."""
    implementer: float = Field(default=0.25, ge=0, le=1)
    """What votes and councils must leave to the implementer, if there is one."""

    @model_validator(mode="after")
    def _fit_the_budget(self) -> Self:
        if self.explore + self.implementer > 1:
            raise ValueError("the shares add up to more than 1. Lower one.")
        return self


class Budget(Section):
    tokens: int = Field(default=500_000, ge=0)
    """The hard cap on input and output tokens for one command."""
    dollars: float | None = Field(default=None, ge=0)
    """A hard cap on cost at list prices, for one command."""
    stages: dict[Stage, NonNegativeInt] = Field(default_factory=dict)
    """Token caps within `tokens` for jury, judge, explore, implementer, council or calibration."""
    shares: Shares = Shares()


class Seat(Section):
    model: str = Field(min_length=1)
    """Any litellm model name."""
    api_base: str | None = Field(default=None, pattern=r"^https?://")
    """The endpoint, where it is not the provider's own."""
    api_key_env: str | None = None
    """The environment variable that holds the key, where it is not the provider's usual one."""
    persona: str | None = None
    """What a juror looks at hardest: architecture, behaviour, maintenance, or a sentence of your own."""
    family: str | None = None
    """Models of one family share blind spots. By default it is read from the model's name."""
    reasoning: Reasoning | None = None
    """none, minimal, low, medium or high. By default the provider chooses."""
    context_window: int | None = Field(default=None, ge=1024)
    """Tokens, which bound how many proposals share a call. By default litellm's figure, or 16,384."""
    docket_size: int | None = Field(default=None, ge=1)
    """The most proposals that this seat gets in one call, where it needs fewer than `jury.docket_size`."""
    service_tier: Literal["flex"] | None = None
    """`flex` asks for the provider's slower, cheaper tier."""
    input_price: float | None = Field(default=None, ge=0)
    """Dollars per million input tokens, for a model that litellm has no price for."""
    output_price: float | None = Field(default=None, ge=0)
    """Dollars per million output tokens."""


class ProviderLimits(Section):
    concurrency: int | None = Field(default=None, ge=1)
    """Calls at once, in place of `jury.concurrency`."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """Calls are spaced evenly to stay under this."""
    tokens_per_minute: int | None = Field(default=None, gt=0)
    """The same, by each call's estimated input and its output cap."""


class JurySettings(Section):
    concurrency: int = Field(default=8, ge=1)
    """Calls at once to each provider."""
    providers: dict[str, ProviderLimits] = Field(default_factory=dict)
    """Limits by litellm provider name, such as `[jury.providers.anthropic]`."""
    timeout: float = Field(default=300, gt=0)
    """Seconds to wait for one reply."""
    quorum: int | None = Field(default=None, ge=1)
    """The jurors who must answer. By default, more than half."""
    lookup_turns: int = Field(default=2, ge=0)
    """How often a juror may use the read-only tools before its vote is final."""
    docket_size: int = Field(default=32, ge=1)
    """The most proposals in one call. A small context window, output limit or budget lowers it."""
    councils: int = Field(default=3, ge=0)
    """How many proposals with competing plans get a council in one sweep."""
    screening: bool = True
    """Whether the first juror hears weak proposals before the others, and spares them those it rejects."""
    readers: int = Field(default=2, ge=2)
    """How many jurors read each file, if there are as many."""
    explore_files: int | None = Field(default=None, ge=0)
    """The most files that jurors read in one sweep. By default, as many as `budget.shares.explore` allows."""
