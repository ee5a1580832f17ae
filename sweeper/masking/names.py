"""How strongly a name suggests that its value is a credential."""

import re
from enum import IntEnum
from functools import lru_cache


class Suspicion(IntEnum):
    NONE = 0
    LOW = 1
    """As for `key` or `password_file`: a value is masked only if it looks generated."""
    MEDIUM = 2
    """As for `token` or `STRIPE_KEY`, which have other uses too: any longer word is masked."""
    HIGH = 3
    """As for `password`: every value is masked."""


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CREDENTIAL = re.compile(
    r"(?:pass ?(?:word|wd|phrase|code)|secret|credential|\bcred|\b(?:db|my|pg)?(?:pwd|pw|pass)|\bpswd|\bpsk"
    r"|(?:api|access|priv|private|master|signing|encryption|account|license|app|consumer|client|auth|aes"
    r"|hmac|jwt|ssh|subscription|shared|service|admin|fernet|secret) ?key"
    r"|(?:api|access|auth|bot|refresh|session|bearer|private) ?token|\b(?:auth|authorization)$)s?\b"
)
_WEAK = re.compile(r"(?:token|key|\bauth|\bsalt|\bpepper|\bdsn|\bcookie|\bpin|\bsignature)s?\b")
# Such as STRIPE_KEY, but not the key of a mapping.
_KEY_CONSTANT = re.compile(r"(?!\w*(?:CACHE|SESSION|CONFIG|SORT|PRIMARY|PUBLIC|NAME|ID)_KEY)[A-Z\d_]+_KEY")
# A word after the telling one that makes the name about a credential, as in `password_file`.
_ABOUT = frozenset(
    """
    name names env var vars field fields file files filename path paths dir url urls uri endpoint type types
    label error errors exception message messages msg text help prompt pattern patterns regex re id ids arn
    alias header headers param params prefix suffix length len size count timeout ttl expiry format mode
    manager managers provider providers validator validators validation hasher hashers backend class form
    input widget view template reset change changed policy required source method version location scope
    through rate index cache dict obj object info helper handler request response table model store settings
    config options project region client
    """.split()
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def suspicion_of(name: str) -> Suspicion:
    """Rate how strongly a name suggests a credential, in any case and spelling: `DB_PASSWORD`, `apiKey`,
    `--client-secret`.
    """
    words = words_of(name)
    phrase = " ".join(words)
    if found := list(_CREDENTIAL.finditer(phrase)):
        following = phrase[found[-1].end() :].split()
        # `pass` and `pw` are common words and abbreviations anywhere but at the end.
        is_vague = following and found[-1][0] in ("pass", "pw")
        return Suspicion.LOW if is_vague or _ABOUT.intersection(following) else Suspicion.HIGH
    if phrase.endswith("token") or _KEY_CONSTANT.fullmatch(name):
        return Suspicion.MEDIUM
    return Suspicion.LOW if words and _WEAK.search(words[-1]) else Suspicion.NONE
