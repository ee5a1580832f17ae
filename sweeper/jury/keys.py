"""Finds each seat's key in the environment."""

import os
import re
from urllib.parse import urlsplit

from sweeper.config.jury import Seat
from sweeper.errors import SweeperError
from sweeper.jury.provider import AzureToken, Key, load_litellm

# Other vendors' servers speak these providers' protocols, and must not be handed these providers' keys.
_PROTOCOLS = ("openai", "anthropic", "gemini", "custom_openai", "text-completion-openai")
_AZURE_TOKEN = "AZURE_AD_TOKEN"
# Where they are not just PROVIDER_API_KEY.
_VARIABLES = {
    "azure": ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY", _AZURE_TOKEN),
    "azure_ai": ("AZURE_AI_API_KEY", _AZURE_TOKEN),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "vertex_ai": (),
}
# litellm has a default for the version, and a missing address is no missing key.
_NOT_KEYS = ("_API_BASE", "_API_VERSION")


def find_key(seat: Seat, provider: str) -> Key | None:
    """Return a seat's key from the environment, or None. A custom server may get a placeholder."""
    names = [seat.api_key_env] if seat.api_key_env else _usual_variables(provider)
    name = next((name for name in names if os.environ.get(name, "").strip()), None)
    key = os.environ[name].strip() if name else ""
    if seat.api_base and not seat.api_key_env and provider in _PROTOCOLS:
        on_this_machine = urlsplit(seat.api_base).hostname in ("localhost", "127.0.0.1", "::1")
        return Key(key if key and on_this_machine else "none")
    if not key:
        return None
    return AzureToken(key) if name == _AZURE_TOKEN else Key(key)


def require_key(seat: Seat, provider: str) -> None:
    """Refuses a seat that has neither a key nor another way to sign in that litellm knows."""
    if find_key(seat, provider) or (seat.api_base and not seat.api_key_env):
        return
    if seat.api_key_env:
        # Someone may have pasted the key itself here.
        is_name = re.fullmatch(r"[A-Z_][A-Z\d_]*", seat.api_key_env)
        choices = [seat.api_key_env if is_name else "its api_key_env"]
    else:
        usual = _usual_variables(provider)
        needed = load_litellm().validate_environment(seat.model)["missing_keys"]
        missing = [name for name in needed if not name.endswith(_NOT_KEYS)]
        # litellm takes an empty variable for a key.
        if not missing and not any(name in os.environ for name in usual):
            return
        choices = [*usual, " and ".join(name for name in missing if name not in usual)]
    names = " or ".join(filter(None, choices))
    raise SweeperError(f"{seat.model} has no key: set the variable {names}, or sweep with --no-jury.")


def _usual_variables(provider: str) -> tuple[str, ...]:
    return _VARIABLES.get(provider, (f"{provider.upper()}_API_KEY",))
