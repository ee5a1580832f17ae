"""Finds credentials by their shape, or by the text around them, whatever the language."""

import re
from collections.abc import Iterable

from sweeper.masking.names import Suspicion, suspicion_of

MASK = "<masked>"

Span = tuple[int, int]

_NAME = r"(?i:pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|pass)|secret|(?:api|access|account|secret)[_-]?key)"
# Where a value will be filled in: `{name}`, `%s`, `$NAME`, `<name>`, `:name` or `?`.
_NO_PLACEHOLDER = r"(?!\{[\w.\[\]()'\"]*\}|%[s(]|\$[{(A-Z_]|[<?]|\*\*|:\w|\.\.\.)"
_ANYWHERE = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<secret>[^()]{40,8000}?)(?=-----END )",
        r"\b(?P<secret>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_"
        r"|xai-|pypi-|npm_|whsec_|ya29\.)(?=[\w-]{0,200}[0-9A-Z])[\w-]{12,}|AIza[\w-]{30,}"
        r"|A[KS]IA[0-9A-Z]{16}|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)",
        # A password may hold `/` and `@`, but `http://host:8080/@name` has none.
        r"(?!(?:(?<=http)|(?<=https))://[^\s:/]{0,100}:\d+/)"
        rf"""://[^\s:/"']{{0,100}}:(?!\{{){_NO_PLACEHOLDER}(?P<secret>[^\s"']{{1,200}})@""",
        r"://(?P<secret>(?=[a-zA-Z]{0,200}\d)\w{16,200})@",
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]+)",
        r"\b(?:Bearer|Basic|Token) (?P<secret>(?=[\w.+/-]{0,200}[\d=])[\w.+/=-]{8,})",
        r"(?i:identified (?:with \w+ )?by|(?:with|encrypted|login) password)"
        rf""" \\?['"]{_NO_PLACEHOLDER}(?P<secret>[^'"\\\n]+)""",
        r"(?:--(?:password|passwd|api-key|token|secret)(?:=| (?=\S*\d))|sshpass -p ?"
        r"|\bmysql\w* [^\n]{0,80}? -p|\bcurl [^\n]{0,200}?(?:-u|--user) [^\s:]{1,80}:)"
        rf"""{_NO_PLACEHOLDER}(?P<secret>[^\s"'`]+)""",
        # Unquoted, as in a shell script, a comment or a query string.
        rf"(?:{_NAME}|(?i:token))(?i:_key)?(?:=|: | = )"
        r"""(?P<secret>(?=[\w!@#%^*+/=-]{0,200}\d)[\w!@#%^*+/=-]{6,})(?=[ \t]*(?:$|\n|[&;#"']))""",
    )
]
# In code these would be a keyword argument or an annotation.
_IN_STRINGS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:{_NAME}|(?<=[?&])(?:key|token|access_token|sig))={_NO_PLACEHOLDER}(?!(?:None|True|False)\b)"
        r"""(?P<secret>\{[^}\n]+\}|[^;\n"'=]+(?=;)|[^\s;&"'\\]++(?<![,()]))""",
        rf"(?m){_NAME}(?: ?: | = | is ){_NO_PLACEHOLDER}"
        r"(?!(?:str|string|bytes|bool|None|True|False|required|invalid|incorrect|missing|empty|set)\b)"
        r"""(?P<secret>[^\s"'\[(]{4,}+)(?<![.,:])[ \t]*$""",
        rf"{_NAME} = {_NO_PLACEHOLDER}(?P<secret>[^\s;]+)(?=;| \w+ ?=)",
        # Oracle's `user/password@host`, and `user:password@tcp(host)`.
        r"^\w+(?:/|:(?=\S+@tcp\())(?P<secret>[^\s/@{}]+)@(?:tcp\(|(?://)?[\w.-]+[:/]\w)",
    )
]
_SETTING = re.compile(
    r"""(?m)(?<![\w.-])(?P<name>[\w.-]{2,80}+)["']?[ \t]*(?:[:=>]|(?<=[A-Z]) )[ \t]*(?=(?P<value>[^\n]*))"""
)
# Kubernetes and XML give the name and the value as two settings.
_NAMED_VALUE = re.compile(
    r"""\b(?:name|key)["']?[:=] ?["']?(?P<name>[\w.-]+)["']?,?\s+["']?value["']?[:=] ?(?P<value>[^\n]*)"""
)
_BLOCK = re.compile(
    r"""(?m)^(?P<indent>[ \t]*)["']?(?P<name>[\w.-]+)["']?[ \t]*[:=][ \t]*"""
    r"""(?:[|>][-+]?|\[|"{3}|'{3})?[ \t]*\n"""
    r"(?=(?P<value>(?:(?P=indent)[ \t-].*\n?)+))"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{32,}")
_HEX = re.compile(r"[0-9a-fA-F]+")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


def spans_anywhere(text: str) -> list[Span]:
    random_words = [word.span() for word in _LONG_WORD.finditer(text) if _looks_random(word[0])]
    return [*_spans(_ANYWHERE, text), *random_words]


def spans_in_string(text: str) -> list[Span]:
    """Find credentials inside a string or a comment, such as a connection string."""
    return _spans(_IN_STRINGS, text) if len(text) > len("pwd=") else []


def spans_in_settings(text: str) -> list[Span]:
    """Find credentials in a settings file.

    Outside Python a bare word can be a password, so all that follows a telling name counts.
    """
    return [
        setting.span("value")
        for pattern in (_SETTING, _NAMED_VALUE, _BLOCK)
        for setting in pattern.finditer(text)
        if setting["value"].strip() and not re.match(r"\$[{(A-Z_]", setting["value"])
        if suspicion_of(setting["name"]) >= Suspicion.MEDIUM or setting["name"].lower().endswith("_key")
    ]


def _spans(patterns: Iterable[re.Pattern[str]], text: str) -> list[Span]:
    return [match.span("secret") for pattern in patterns for match in pattern.finditer(text)]


def _looks_random(word: str) -> bool:
    """Whether a text looks like a key.

    Names and paths are made of words; a key changes between digits and cases every few characters.
    """
    runs = _RUN.findall(word)
    if not any(run.isdigit() for run in runs) or len(runs) < 8:
        return False
    mixed_case = word != word.lower() and word != word.upper()
    return bool(_HEX.fullmatch(word)) or (mixed_case and sum(map(len, runs)) / len(runs) < 2.8)
