"""How one site's rows differ from another's, in as few words as show it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from rapidfuzz.fuzz import ratio

from sweeper.jury.listing.rows import Row
from sweeper.jury.workspace import clip

_WORD = re.compile(r"[^\s(]*\(\s*|[^\s(]+\s*")
_TOKEN = re.compile(r"\w+|[=!<>]=|\S")
_NAME = re.compile(r"[^\W\d]{2}")
_ALIKE = 60
_LOOK_AHEAD = 8


def equal_runs(rows: Sequence[Row], model: Sequence[Row]) -> Iterator[tuple[int, int, int]]:
    """Find the runs that the rows and the model share, nesting included.

    Each is its start in both, and its length.
    """
    matcher = SequenceMatcher(None, [row.text for row in rows], [row.text for row in model])
    for start, model_start, size in matcher.get_matching_blocks():
        shifts = [rows[start + n].indent - model[model_start + n].indent for n in range(size)]
        for _, run in groupby(shifts):
            yield start, model_start, (length := len(list(run)))
            start, model_start = start + length, model_start + length


def differences(rows: Sequence[Row], model: Sequence[Row], width: int) -> list[str]:
    """Describe how a site differs from its model.

    `~old → new` for words that change, `>` for a row that only this site has, `<` for one it lacks.
    """
    found: list[tuple[str, str]] = []
    done = model_done = 0
    for start, model_start, length in [*equal_runs(rows, model), (len(rows), len(model), 0)]:
        if length and done and (start, model_start) == (done, model_done):
            step, model_step = (
                side[n].indent - side[n - 1].indent for side, n in ((rows, start), (model, model_start))
            )
            how = "more" if step > model_step else "less"
            nesting = f"~nested {how} from here: {clip(rows[start].text, width)}"
            found.append((nesting, nesting))
        found += _changes(rows[done:start], model[model_done:model_start], width)
        done, model_done = start + length, model_start + length
    by_key = defaultdict(list)
    for key, text in found:
        by_key[key].append(text)
    return [_once(key, texts) for key, texts in by_key.items()]


def _once(key: str, texts: Sequence[str]) -> str:
    """Show a change that recurs among different neighbours once, without them."""
    return (texts[0] if len(set(texts)) == 1 else key) + (f" (x{len(texts)})" if len(texts) > 1 else "")


def _changes(rows: Sequence[Row], model: Sequence[Row], width: int) -> Iterator[tuple[str, str]]:
    """Find the changes, each with a key that is equal for repeats, such as of a renamed variable."""

    def whole(sign: str, unpaired: Sequence[Row]) -> Iterator[tuple[str, str]]:
        return ((sign + row.text, sign + clip(row.text, width)) for row in unpaired)

    for row in rows:
        likeness = [ratio(row.text, other.text) for other in model[:_LOOK_AHEAD]]
        if max(likeness, default=0) < _ALIKE:
            yield from whole(">", [row])
            continue
        partner = likeness.index(max(likeness))
        yield from whole("<", model[:partner])
        yield from _reworded(model[partner].text, row.text, width)
        model = model[partner + 1 :]
    yield from whole("<", model)


def _reworded(old: str, new: str, width: int) -> Iterator[tuple[str, str]]:
    """Yield each changed stretch of a line as "~old → new": by its changed tokens, and in whole words."""
    sides = _WORD.findall(old), _WORD.findall(new)
    for spans in _changed_spans(*sides):
        if any(not _NAME.search("".join(side[span])) for side, span in zip(sides, spans, strict=True)):
            # Words that come or go, and mere signs or numbers, mean little without their neighbours.
            spans = tuple(slice(max(0, span.start - 1), span.stop + 1) for span in spans)
        before, after = ("".join(side[span]).strip() for side, span in zip(sides, spans, strict=True))
        tokens = _TOKEN.findall(before), _TOKEN.findall(after)
        changed = [(tokens[0][one], tokens[1][other]) for one, other in _changed_spans(*tokens)]
        text = f"~{clip(before, width)} → {clip(after, width)}"
        bare = "; ".join(f"{' '.join(one)} → {' '.join(other)}" for one, other in changed)
        yield clip(f"~{bare}", 2 * width) if changed and all(map(all, changed)) else text, text


def _changed_spans(old: list[str], new: list[str]) -> list[tuple[slice, ...]]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(slice(a, b), slice(c, d)) for step, a, b, c, d in steps if step != "equal"]
