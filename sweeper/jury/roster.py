"""Who sits where: each configured seat with its name, family, key and prices."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from urllib.parse import urlsplit

from sweeper.config.jury import Seat
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.jury.dialect import Dialect, first_dialect
from sweeper.jury.keys import find_key, require_key
from sweeper.jury.prompts import read_prompt
from sweeper.jury.provider import Key, load_litellm

PERSONAS = ("architecture", "behaviour", "maintenance")
_FAMILIES = {
    "claude": r"claude",
    "gpt": r"gpt|codex|\bo\d\b",
    "gemini": r"gemini|gemma",
    "deepseek": r"deepseek",
    "qwen": r"qwen|qwq",
    "llama": r"(?<!o)llama",
    "mistral": r"(mi[sx]|code?s|devs|magis|minis)tral",
}
# Providers count reasoning inside the output cap, so it gets room on top of the answer's.
_THINKING_TOKENS = {"none": 0, "minimal": 1024, "low": 2048, "medium": 4096, "high": 8192}
# In a smaller budget or window, an unknown model gets room to reason only once it shows the need.
_ROOMY_BUDGET = 100_000
# xAI's output cap leaves out reasoning, on every endpoint. Only these models of theirs do none.
_GROK_WITHOUT_REASONING = re.compile(r"non-reasoning|grok-[23](?!-mini)(?![.\d])")
_UNKNOWN_WINDOW = 16_384
_OLLAMA_WINDOW = 4096
_DAYS_OF_NOTICE = 30


@dataclass(frozen=True)
class SeatedModel:
    name: str
    seat: Seat
    provider: str
    family: str
    persona: str
    key: Key | None
    prices: tuple[float, float] | None
    """Dollars per input token and per output token."""
    thinking_tokens: int
    output_limit: int | None
    context_window: int
    dialect: Dialect
    deprecation_date: date | None

    @property
    def model(self) -> str:
        return self.seat.model

    @property
    def bare_model(self) -> str:
        return self.model.removeprefix(f"{self.provider}/")

    @property
    def destination(self) -> str:
        """Return where its requests go, without any user name, password or query that the address holds."""
        return urlsplit(self.seat.api_base or "").netloc.rpartition("@")[2] or self.provider

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return self.prices and input_tokens * self.prices[0] + output_tokens * self.prices[1]


@dataclass(frozen=True)
class Roster:
    jurors: tuple[SeatedModel, ...]
    judge: SeatedModel | None
    implementer: SeatedModel | None
    least_answers: int | None

    @property
    def members(self) -> list[SeatedModel]:
        return [member for member in (*self.jurors, self.judge, self.implementer) if member]

    @property
    def readers(self) -> list[SeatedModel]:
        return [member for member in (*self.jurors, self.judge) if member]

    def quorum(self, panel_size: int) -> int:
        return min(panel_size, self.least_answers or panel_size // 2 + 1)


def seat_roster(settings: Settings) -> Roster:
    """Build the roster from the settings. It needs no keys, so that a dry run works without them."""
    jurors = []
    namesakes: Counter[str] = Counter()
    for seat in settings.jurors:
        name = f"{seat.model} ({seat.persona})" if seat.persona in PERSONAS else seat.model
        namesakes[name] += 1
        jurors.append(_seat(name if namesakes[name] == 1 else f"{name} #{namesakes[name]}", seat, settings))
    judge, implementer = (
        _seat(f"{role}: {seat.model}", seat, settings) if seat else None
        for role, seat in (("judge", settings.judge), ("implementer", settings.implementer))
    )
    return Roster(tuple(jurors), judge, implementer, settings.jury.quorum)


def check_roster(settings: Settings) -> list[str]:
    """Refuses a roster that cannot work, and returns notes on its weaknesses."""
    roster = seat_roster(settings)
    for member in roster.members:
        _require_a_cap(member)
        require_key(member.seat, member.provider)
        if settings.budget.dollars is not None and member.prices is None:
            raise SweeperError(
                f"budget.dollars is set, but the price of {member.model} is unknown."
                " Give that seat an input_price and an output_price."
            )
    providers = sorted({member.provider for member in roster.members})
    if providers and (unknown := sorted(settings.jury.providers.keys() - load_litellm().provider_list)):
        raise SweeperError(
            f"jury.providers.{unknown[0]} names no provider. The roster's are {', '.join(providers)}."
        )
    if not roster.jurors:
        return ["No [[jurors]] are configured, so a sweep reviews nothing."] if roster.members else []
    if (settings.jury.quorum or 0) > len(roster.jurors):
        raise SweeperError(f"jury.quorum is more than the {len(roster.jurors)} jurors. Lower it.")
    notes = [
        f"Jurors {one.name} and {other.name} are both of the {one.family} family, and may share blind spots."
        for one, other in pairwise(roster.jurors)
        if one.family == other.family
    ]
    panel = {juror.model for juror in roster.jurors}
    for role, official in (("judge", roster.judge), ("implementer", roster.implementer)):
        if official and official.model in panel:
            notes.append(
                f"The {role}, {official.model}, also sits on the panel. Another model is a better check."
            )
    notes += [
        f"litellm cannot send a service_tier to {member.model}, so it is billed at the usual tier."
        for member in roster.members
        if member.seat.service_tier and not _takes("service_tier", member.provider, member.bare_model)
    ]
    if not roster.judge:
        notes.append("There is no [judge], so one verified objection refutes a proposal without appeal.")
    return notes + _deprecations(roster)


def _seat(name: str, seat: Seat, settings: Settings) -> SeatedModel:
    """Complete a configured seat with its key, provider, limits and prices, using litellm's tables."""
    litellm = load_litellm()
    try:
        bare_name, provider, _, _ = litellm.get_llm_provider(seat.model)
    except litellm.BadRequestError:
        raise SweeperError(
            f"The model {seat.model!r} names no provider that litellm knows."
            " Write it as provider/model, such as openai/gpt-5.4-mini."
        ) from None
    facts = litellm.model_cost.get(seat.model) or litellm.model_cost.get(bare_name) or {}
    window = seat.context_window or _context_window(provider, facts.get("max_input_tokens"))
    is_roomy = settings.budget.tokens >= _ROOMY_BUDGET and window >= _UNKNOWN_WINDOW
    may_reason = facts.get("supports_reasoning") if facts else is_roomy
    deprecated = facts.get("deprecation_date")
    member = SeatedModel(
        name=name,
        seat=seat,
        provider=provider,
        family=seat.family or _family(bare_name),
        persona=read_prompt(f"persona-{seat.persona}") if seat.persona in PERSONAS else seat.persona or "",
        key=find_key(seat, provider),
        prices=None,
        thinking_tokens=_THINKING_TOKENS[seat.reasoning or ("medium" if may_reason else "none")],
        output_limit=facts.get("max_output_tokens"),
        context_window=window,
        dialect=first_dialect(
            provider,
            bare_name,
            takes_format=_takes_format(provider, bare_name),
            reasons_on_request=seat.reasoning not in (None, "none"),
        ),
        deprecation_date=date.fromisoformat(deprecated) if deprecated else None,
    )
    if seat.input_price is not None and seat.output_price is not None:
        return replace(member, prices=(seat.input_price / 1e6, seat.output_price / 1e6))
    if "input_cost_per_token" in facts:
        return replace(member, prices=(facts["input_cost_per_token"], facts.get("output_cost_per_token", 0)))
    return member


def _takes_format(provider: str, model: str) -> bool:
    """Whether a model takes a response format.

    litellm drops a format that a provider lacks, and the model would never see the schema.
    """
    return provider.startswith("ollama") or _takes("response_format", provider, model)


def _takes(parameter: str, provider: str, model: str) -> bool:
    if provider.startswith("ollama"):
        return False  # litellm would ask a server at the default address.
    return parameter in (load_litellm().get_supported_openai_params(model, provider) or ())


def _require_a_cap(member: SeatedModel) -> None:
    name = member.model.lower()
    if (member.provider == "xai" or "grok" in name) and not _GROK_WITHOUT_REASONING.search(name):
        raise SweeperError(
            f"{member.model} cannot be held to the budget, because xAI's output cap leaves out reasoning."
            " Use a model that does not reason, such as xai/grok-4.20-non-reasoning."
        )


def _deprecations(roster: Roster) -> list[str]:
    today = date.today()
    return [
        f"{model} {'was' if day <= today else 'will be'} deprecated on {day}. Choose a newer model."
        for model, day in {member.model: member.deprecation_date for member in roster.members}.items()
        if day and (day - today).days <= _DAYS_OF_NOTICE
    ]


def _context_window(provider: str, listed: int | None) -> int:
    # Ollama serves less than a model can take, and cuts a longer prompt without a word.
    return _OLLAMA_WINDOW if provider.startswith("ollama") else listed or _UNKNOWN_WINDOW


def _family(model: str) -> str:
    name = model.lower().rpartition("/")[2]
    known = (family for family, pattern in _FAMILIES.items() if re.search(pattern, name))
    return next(known, re.split(r"[-_:.\d]", name)[0] or name)
