"""Finds the literals that Python code gives to a telling name, however far from that name they stand."""

import keyword
import re
from itertools import pairwise

from sweeper.masking.names import Suspicion, suspicion_of, words_of
from sweeper.masking.patterns import MASK, Span, spans_in_string
from sweeper.masking.tokens import Token, read_statements, split_at_commas

NONE, LOW, MEDIUM, HIGH = Suspicion

_KEY = re.compile(r"[\w.:/-]{1,80}")
_VARIABLE = re.compile(r"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_HARMLESS = re.compile(
    r"(?i)\W*(?:(?:bearer|basic|token|utf-?8|ascii|latin-?1|true|false|rb?)\W*)?(?:%s\W*)?"
)
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?!(?:\w+\.){2}|.*%[sd])[^\s{}<>()]{8,}|[A-Za-z]{16,}")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{1,30}\d{0,3}|[A-Z]{1,30}\d{0,3}|[a-z]?\d{1,4})(?:[-_.:/]+|$)")
_ENDS_WITH_NAME = re.compile(r"(?i)(?:(?:password|passwd|pwd|secret|api_?key)=(?:%s)?|://[^\s:/]+:)$")
# Calls whose first argument says where to look, what to ask or where to cut.
_LOOKUPS = frozenset(
    """
    get getenv getattr hasattr pop setdefault env environ config setting settings read load fetch lookup find
    open path input getpass prompt ask gettext split rsplit partition strip lstrip rstrip replace join
    startswith endswith removeprefix removesuffix compile match search sub
    """.split()
)
# Keywords that describe a credential beside which they stand.
_DESCRIPTIONS = frozenset(
    """
    help description title label name alias env envvar dest metavar action type prompt message error errors
    encoding mode widget attrs text scopes scope region url uri method algorithm provider model id
    """.split()
)
_ADDERS = ("append", "add", "extend", "insert", "update", "set")
_VALUES = ("default", "value", "fallback", "const", "initial", "return_value", "new")
# Calls that take a credential by position, and that position.
_POSITIONS = (
    (re.compile(r"(?i)(?:.*\.)?(?:login|authenticate|\w*auth|simple_bind(?:_s)?)|.*jwt\.(?:en|de)code"), 1),
    (re.compile(r"(?:.*\.)?(?:connect|FTP|FTP_TLS|create_user|create_superuser)"), 2),
    (re.compile(r"(?:.*\.)?(?:Fernet|\w*Signer|URLSafe\w*Serializer)|(?:hmac|AES)\.new"), 0),
)
_COMPARISON = re.compile(r".*(?:assert(?:Not)?Equal|compare_digest)")
_DEEPEST_QUOTING = 2


def secret_spans(source: str, depth: int = 0) -> list[Span]:
    """Where the credentials are. Code inside strings and comments is read too."""
    statements, texts = read_statements(source)
    finder = _Finder()
    finder.read(statements)
    spans = finder.spans
    for text in texts:
        body = text.text.replace("#", " ", 1) if text.kind == "comment" else text.text
        inner = spans_in_string(body)
        if depth < _DEEPEST_QUOTING and ('"' in body or "'" in body):
            # As long as before, so that JSON with escaped quotes keeps its positions.
            unescaped = re.sub(r"""\\(["'])(.*?)\\\1""", r" \1\2\1 ", body)
            inner += spans_in_prose(unescaped, depth + 1)
        spans += [(text.start + start, text.start + end) for start, end in inner]
    return spans


def spans_in_prose(text: str, depth: int = 0) -> list[Span]:
    """Find credentials in text that holds scraps of code.

    A statement ends at the next line that is not indented.
    """
    return [
        (scrap.start() + start, scrap.start() + end)
        for scrap in re.finditer(r"(?m)^.+(?:(?<!…)\n[ \t)\]}].*)*", text)
        if '"' in scrap[0] or "'" in scrap[0]
        for start, end in secret_spans(scrap[0], depth)
    ]


class _Finder:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._passed_on: set[str] = set()
        """Variables whose value goes to a telling name, as in `connect(password=DEFAULT)`."""

    def read(self, statements: list[list[Token]]) -> None:
        """Look for secret literals in the statements, including constants passed on as secrets."""
        function = NONE
        for statement in statements:
            for before, token in pairwise(statement[:3]):
                if before.is_any("def"):
                    function = suspicion_of(token.text)
            if statement[0].is_any("return") and all(token.kind == "string" for token in statement[1:]):
                self._expression(statement, function)
            else:
                self._expression(statement, _suspicion_of_unpacking(statement))
        for statement in statements:
            is_constant = len(statement) > 2 and statement[-2].is_any("=") and statement[-1].kind == "string"
            if is_constant and statement[0].text in self._passed_on:
                self._literal(statement[-1], HIGH)

    def _expression(self, tokens: list[Token], given: Suspicion, start: int = 0) -> None:
        """Find the credentials in an expression.

        `given` is the suspicion of the name that the tokens from `start` on are given to.
        """
        compared = NONE
        in_condition = False
        # In any other, a colon ends a header, and gives nothing to the name before it.
        has_keys = not tokens[0].is_any("if", "elif", "while", "for", "with", "except", "case", "lambda")
        for index, token in enumerate(tokens[start:], start):
            before, after = tokens[max(0, index - 3) : index], tokens[index + 1 : index + 5]
            current = max(compared, min(given, LOW) if in_condition else given)
            if token.kind == "string":
                self._literal(token, max(current, _suspicion_from_neighbours(before, after)))
            elif token.kind == "brackets":
                self._brackets(token, before, current)
            elif token.kind == "number":
                if current is HIGH and len(token.text) > 3 and not after and _follows(before, "=", ":", "=="):
                    self.spans.append(token.span)
            elif token.is_any("=", ":=", "+=") or (token.is_any(":") and has_keys):
                given = max(given, _suspicion_of_last(before))
            elif token.is_any("==", "!=", "in"):
                compared = _when_compared(_suspicion_of_last(before))
            elif token.is_any("and", "or", "if", "else", "for", ":"):
                compared = NONE
                in_condition = token.is_any("if") or (in_condition and not token.is_any("else", ":"))
            elif not after and _follows(before, "=", ":") and _suspicion_of_last(before[:-1]) is HIGH:
                self._passed_on.add(token.text)

    def _brackets(self, brackets: Token, before: list[Token], given: Suspicion) -> None:
        """Look for secrets inside brackets, judging each element by its callee, key or neighbour."""
        elements = list(split_at_commas(brackets.inside))
        follows_value = bool(before) and before[-1].kind != "sign" and not _is_keyword(before[-1])
        is_call = follows_value and brackets.text == "("
        callee = _callee(before) if is_call else ""
        is_lookup = callee == "_" or not _LOOKUPS.isdisjoint(words_of(callee))
        # `set_password(...)` and `api_keys.append(...)`, but not `secrets.choice(...)`.
        receiver, _, method = callee.rpartition(".")
        if not is_lookup and suspicion_of(receiver if method in _ADDERS else method) is HIGH:
            given = HIGH
        secret_position = next((place for calls, place in _POSITIONS if calls.fullmatch(callee)), None)
        # "auth" on its own is far more often an application's name.
        keys = [
            NONE if element[-1].text == "auth" else _suspicion_of_key(element[-1]) for element in elements
        ]
        named = max(keys, default=NONE)
        for position, element in enumerate(elements):
            suspicion = given
            if len(element) > 2 and element[1].is_any("=", ":"):
                label = element[0].text.lower()
                if label in _VALUES:
                    suspicion = max(given, named)
                elif _DESCRIPTIONS.intersection(words_of(label)[-1:]):
                    suspicion = min(given, LOW)
                self._expression(element[:1], min(given, LOW))
                self._expression(element, suspicion, start=1)
                continue
            is_text = len(element) == 1 and element[0].kind == "string"
            if position == secret_position:
                suspicion = HIGH
            elif position == 1 and _COMPARISON.fullmatch(callee):
                suspicion = max(given, _when_compared(_suspicion_of_last(elements[0])))
            elif position == 0 and callee.endswith("Option") and not element[0].text.startswith("-"):
                suspicion = max(given, named)  # typer takes the default first.
            elif is_text and follows_value and _says_where(element[0], position, callee, is_lookup):
                suspicion = NONE
            elif position and len(elements[position - 1]) == 1 and not element[0].text.startswith("-"):
                is_flag = elements[position - 1][0].text.startswith("-")
                is_pair = brackets.text == "(" and len(elements) == 2 and not _follows(before, "=", ":", "in")
                if is_call or is_flag or is_pair:
                    suspicion = max(given, keys[position - 1])
            self._expression(element, suspicion)

    def _literal(self, token: Token, suspicion: Suspicion) -> None:
        if suspicion and _may_be_secret(token, suspicion):
            self.spans.append(token.span)


def _may_be_secret(token: Token, suspicion: Suspicion) -> bool:
    """Whether a string looks like a credential. The higher the suspicion, the less it takes."""
    text = token.text
    if "f" in token.prefix or _PLACEHOLDER.fullmatch(text):
        text = _PLACEHOLDER.sub(" ", text).strip()
        if text != token.text and not re.fullmatch(r"[^\W_][^\s:]{3,}", text):
            return False
    if _HARMLESS.fullmatch(text) or text == MASK:
        return False
    if suspicion is HIGH:
        return True
    if suspicion is MEDIUM and re.fullmatch(r"(?![A-Z_]+$)\w[^\s{}<>]{5,}", text):
        return True
    # A name such as "model_v2" or "user:1:name" is made of words.
    is_words = not text.isalnum() and not _WORDS.sub("", text).strip("_/.")
    return bool(_GENERATED.fullmatch(text)) and not is_words


def _says_where(text: Token, position: int, callee: str, is_lookup: bool) -> bool:
    """Whether an argument or a subscript names the place of a credential, as in `getenv("NAME")`."""
    if not callee or callee.endswith("attr"):
        return position == bool(callee)
    return position == 0 and (is_lookup or bool(_VARIABLE.fullmatch(text.text)))


def _callee(before: list[Token]) -> str:
    """The last two parts of the dotted name that is called, or "()" if it has no name."""
    if before[-1].kind != "name" or _follows(before[:-1], "def", "class"):
        return "()"
    is_dotted = len(before) == 3 and before[1].is_any(".") and before[0].kind == "name"
    return f"{before[0].text}.{before[2].text}" if is_dotted else before[-1].text


def _suspicion_of_key(token: Token) -> Suspicion:
    return suspicion_of(token.text) if token.kind == "string" and _KEY.fullmatch(token.text) else NONE


def _suspicion_of_last(tokens: list[Token]) -> Suspicion:
    """Rate the name that these tokens end in: `x.password`, `x["password"]` or `x.get("password")`."""
    if not tokens:
        return NONE
    last = tokens[-1]
    if _is_keyword(last):
        return NONE
    if last.kind == "brackets":
        # `passwords[user]` is as telling as `users["password"]`.
        container = _suspicion_of_last(tokens[-2:-1]) if last.text == "[" else NONE
        return max([container if container is HIGH else NONE, *map(_suspicion_of_key, last.inside[:1])])
    return suspicion_of(last.text) if last.kind == "name" else _suspicion_of_key(last)


def _suspicion_of_unpacking(statement: list[Token]) -> Suspicion:
    """Rate the most telling target in `user, password = ...`."""
    equals = next((index for index, token in enumerate(statement) if token.is_any("=")), 0)
    targets = statement[:equals]
    if _follows(targets, "("):
        targets = targets[-1].inside
    return max(map(_suspicion_of_last, split_at_commas(targets)), default=NONE)


def _suspicion_from_neighbours(before: list[Token], after: list[Token]) -> Suspicion:
    """Rate a string by what is beside it, as in `"..." == password` and `"password=" + "..."`."""
    if after and after[0].is_any("==", "!="):
        operand = after[1:4] if len(after) > 2 and after[2].is_any(".") else after[1:2]
        return _when_compared(_suspicion_of_last(operand))
    joined = [token for token in before[-2:] if not token.is_any("+", "%")]
    return (
        HIGH if joined and joined[-1].kind == "string" and _ENDS_WITH_NAME.search(joined[-1].text) else NONE
    )


def _when_compared(suspicion: Suspicion) -> Suspicion:
    """Adjust the suspicion of a name that is only compared, as parsers compare tokens all the time."""
    return LOW if suspicion is MEDIUM else suspicion


def _follows(before: list[Token], *texts: str) -> bool:
    return bool(before) and before[-1].is_any(*texts)


def _is_keyword(token: Token) -> bool:
    return token.kind == "name" and keyword.iskeyword(token.text)
