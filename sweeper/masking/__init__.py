"""Keeping credentials from models, logs and the database. Masking never changes the number of lines."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec

MASK = "<masked>"

_SECRET_FILES = GitIgnoreSpec.from_lines(
    """
    .env .env.* *.env .envrc .netrc _netrc .pypirc .npmrc .pgpass .htpasswd .git-credentials .dockercfg
    .boto .s3cfg .my.cnf .vault-token .ssh/ .aws/ .gnupg/ .kube/ .docker/ .secrets/ .secrets .secrets.*
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p12 *.pfx *.jks *.tfvars *.tfvars.json *.tfstate
    kubeconfig* secret secret.* *secrets.* secrets/ credentials *credentials.* client_secret*.json
    service[-_]account*.json token.json auth.json
    !*.py secrets.py local_settings.py
    """.split()
)

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<secret>[^()]{40,8000}?)(?=-----END )", re.DOTALL
)
_STRONG_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|pass)(?![a-z])|secret|credentials?"
    r"|(?:api|access|private|master|signing|encryption|account|license)[_-]?key"
    r"|(?:api|access|auth|bot|refresh|session)[_-]?token(?![a-z]))"
)
_WEAK_NAME = r"(?:token|key|auth|authorization|salt|dsn|cookie)(?![a-z])"
_ANY_SUFFIX = r"(?!\w{0,20}_(?:name|env|var|field|file|path|url|type|label|error)s?\b)\w{0,20}"
# What lies between a name and its literal: `name = `, `"name": `, `name: str = `, `getenv("NAME", `.
_GIVEN = r"""(?:["']?\]?[ \t]*(?::[ \t]*[\w\[\]| ]{1,30}=|[=!]?=|:)|(?-i:(?<=[A-Z]))["'],)"""
_OPENING = r"""(?:[ \t]*(?:(?:Secret\w{0,5})?\(\s{0,40})?)[rbuf]{0,2}(?P<quote>"{3}|'{3}|["'])"""
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"\b(?P<secret>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|xai-"
        r"|pypi-|npm_|whsec_|ya29\.)(?=[\w-]{0,200}[0-9A-Z])[\w-]{12,}|AIza[\w-]{30,}|A[KS]IA[0-9A-Z]{16}"
        r"|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)",
        r"://[^\s:/@]{0,100}:(?P<secret>[^\s/\"'{}]{1,200})@",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]+)",
        r"\b(?:Bearer|Basic|Token) (?P<secret>(?=[\w.+/-]{0,200}[\d=])[\w.+/=-]{8,})",
        rf"(?i){_STRONG_NAME}{_ANY_SUFFIX}{_GIVEN}{_OPENING}"
        r"""(?![,)\]:] |\{[\w.]*\}["']|(?<=f["'])[^"'\n]{0,40}\{)"""
        r"""(?P<secret>(?:\\.|(?!(?P=quote))[^\\\n]){1,2000})(?P=quote)""",
        rf"(?i){_WEAK_NAME}{_GIVEN}{_OPENING}"
        r"""(?P<secret>(?=[^\s"']{0,200}\d|[a-z]{16})[^\s"'{}]{10,2000})(?P=quote)""",
        r"""(?i)(?:auth=?|login)\([^,()\n]{1,80}, ?["'](?P<secret>[^"'\n]+)["']\)""",
        # Unquoted, as in a shell script, a YAML file, a comment or a query string.
        rf"(?i)(?:{_STRONG_NAME}|token)(?:_key)?(?:=|: | = )"
        r"""(?P<secret>(?=[\w!@#%^*+/=-]{0,200}\d)[\w!@#%^*+/=-]{6,})(?=[ \t]*(?:$|\n|[&;#"']))""",
    )
]
_SETTING = re.compile(
    rf"(?im)(?:{_STRONG_NAME}|token|_key)[\w-]{{0,20}}[\"']?[ \t]*[:=>][ \t]*(?P<secret>[^\s$][^\n]*)"
)
_LITERAL = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""")
_TELLING_PREFIX = 16
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{32,}")
_HEX = re.compile(r"[0-9a-fA-F]+")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


def is_secret_file(path: str) -> bool:
    return _SECRET_FILES.match_file(path.lower())


def mask(text: str, keys: Iterable[str] = ()) -> str:
    """Hide the given keys, and whatever looks like a credential."""
    return _mask_lookalikes(hide_keys(text, keys))


@lru_cache(maxsize=256)  # Each docket goes to several seats.
def _mask_lookalikes(text: str) -> str:
    for pattern in (_PRIVATE_KEY, *_PATTERNS):
        text = pattern.sub(_hide_secret, text)
    return _LONG_WORD.sub(lambda word: MASK if _looks_random(word[0]) else word[0], text)


def mask_file(path: str, text: str) -> str:
    """Outside Python a bare word can be a password, so all that follows a telling name is hidden."""
    return mask(text if path.endswith((".py", ".pyi", ".diff")) else _SETTING.sub(_hide_secret, text))


def masked_literals(line: str, masked: str) -> set[str]:
    """The contents of the strings that masking changed in a line."""
    return {match[2] for match in _LITERAL.finditer(line) if match[0] not in masked}


def hide_literals(text: str, literals: Iterable[str]) -> str:
    """For text that quotes them, whole or cut short, away from the names that gave them away."""
    for literal in sorted(literals):
        rest = r"""[^"'\n]*""" if len(literal) > _TELLING_PREFIX else r"""(?=["'])"""
        text = re.sub(rf"""(?<=["']){re.escape(literal[:_TELLING_PREFIX])}{rest}""", MASK, text)
    return text


def hide_keys(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        # A shorter one is a stand-in for a server that takes no key, and may be a common word.
        if len(key) >= 8:
            text = text.replace(key, MASK)
    return text


def _hide_secret(match: re.Match[str]) -> str:
    start, end = (position - match.start() for position in match.span("secret"))
    lines = match["secret"].split("\n")
    # The first character of a later line may be a diff's marker.
    hidden = [MASK, *(re.sub(r"(?<=.)\S.*", MASK, line) for line in lines[1:])]
    return match[0][:start] + "\n".join(hidden) + match[0][end:]


def _looks_random(word: str) -> bool:
    """Names and paths are made of words; a key changes between digits and cases every few characters."""
    runs = _RUN.findall(word)
    if not any(run.isdigit() for run in runs) or len(runs) < 8:
        return False
    mixed_case = word != word.lower() and word != word.upper()
    return bool(_HEX.fullmatch(word)) or (mixed_case and sum(map(len, runs)) / len(runs) < 2.8)
