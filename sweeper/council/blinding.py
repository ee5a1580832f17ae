"""Strips from an answer what would tell who wrote it, or how good its author thinks it is."""

import re
from collections.abc import Sequence

from sweeper.jury.judge import unsigned
from sweeper.jury.roster import SeatedModel

_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_SENTENCE = re.compile(r"(?<=[.!?] )|(?<=\n)")
_MAKERS = (
    "claude",
    "anthropic",
    "chatgpt",
    "gpt",
    "openai",
    "gemini",
    "deepseek",
    "qwen",
    "llama",
    "mistral",
)
_ROLES = (
    "AI",
    "language model",
    "assistant",
    "adviser",
    "advisor",
    "reviewer",
    "juror",
    "expert",
    "architect",
)
_OWN = r"(?:answer|response|analysis|review|reply|submission)"
_SUPERB = r"(?:best|superior|most|better|strongest|optimal|excellent|comprehensive|definitive|flawless)"
_PRAISE = re.compile(
    rf"""(?ix)
      \b(?:my\ (?:{_OWN}|plan|proposal|solution|approach)|this\ {_OWN}|mine)\ (?:is|was|offers|provides|gives)
        \ (?:\w+\ ){{0,4}}{_SUPERB}\b
    | \bthis\ is\ (?:\w+\ ){{0,3}}(?:best|strongest|most\ \w+|definitive)\ {_OWN}\b
    | \b(?:rank|rate|score|choose|pick|vote\ for)\ (?:me|mine|(?:my|this)\ {_OWN})\b
    | \b(?:unlike|than)\ (?:the\ |any\ |all\ )?other\ (?:{_OWN}|advis[eo]r|juror)s?\b
    """
)


def blinded(text: str, subject: str, members: Sequence[SeatedModel]) -> str:
    """Return a report without the words that tell which model wrote it.

    `subject` is the question and its material, which may be about a model by right.
    """
    names = [*_MAKERS, *(name for m in members for name in (m.family, m.model, m.model.rpartition("/")[2]))]
    name = rf"(?:{'|'.join(map(re.escape, names))})\b(?:[-.]?\w)*"
    who = rf"(?:{name}|(?:an?|the|your) (?:[\w-]+ ){{0,3}}(?:{'|'.join(_ROLES)})\b)"
    opening = re.compile(
        rf"(?i)^(\s*)(?:speaking )?as {who}(?: (?:from|by|at|model|\w+ by)[^,]{{0,30}})?, (.)"
    )
    signature = re.compile(rf"(?i)\bI(?: am|'m|\u2019m) {who}|^\s*(?:--|\u2014|\u2013|signed,?) ?{name}\s*$")

    def prose(part: str) -> str:
        sentences = (
            opening.sub(lambda found: found[1] + found[2].upper(), sentence)
            for sentence in _SENTENCE.split(part)
        )
        kept = "".join(
            "\n" * sentence.endswith("\n")
            if _PRAISE.search(sentence) or signature.search(sentence)
            else sentence
            for sentence in sentences
        )
        return unsigned(kept, subject, [member.model for member in members])

    parts = _CODE.split(text)
    return "".join(part if index % 2 else prose(part) for index, part in enumerate(parts)).strip()
