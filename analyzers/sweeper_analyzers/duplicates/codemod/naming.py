"""Names for a helper and its variables, taken from what the code already says of itself."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.helper_signature import HelperSignature
from sweeper_analyzers.duplicates.codemod.parameters import is_usable
from sweeper_analyzers.duplicates.codemod.runs import Run
from sweeper_analyzers.duplicates.codemod.summary import RunSummary, subject_of
from sweeper_analyzers.facts import is_special
from sweeper_analyzers.scan.model import Access, Occurrence
from sweeper_analyzers.scan.syntax import descendants, dotted_name
from sweeper_analyzers.scan.tokens import contains, count
from sweeper_analyzers.words import (
    LINKS,
    VERBS,
    is_descriptive,
    shared_start,
    shared_words,
    trimmed,
    words_of,
)

_FILLERS = frozenset("a an the our its their this that these those all any some".split())
_CLAUSE_OPENERS = frozenset("if so since because when which where as by using unless before after".split())
_ARITHMETIC = (cst.Subtract, cst.Multiply, cst.Divide, cst.FloorDivide, cst.Power)
_ACTIONS = frozenset("send fetch load save store emit render draw dump parse register report".split())
_LONGEST_NAME = 44
_MOST_JOINED_WORDS = 4
_FEWEST_VAGUELY_NAMED = 7
_MOST_PLACEHOLDERS = 100
_MOST_OF_A_FUNCTION = 0.7
Words = list[str]


def neutral_names(signature: HelperSignature) -> dict[str, str]:
    """New names for variables like min_width, which another site calls min_height."""
    template = signature.runs[0]
    fixed = {use.node.value for use in template.occurrences if use.access == Access.DEFINE}
    renamed: dict[str, str] = {}
    for name in (variable for variable in signature.names[0] if variable in template.function.scope.bound):
        spellings = signature.spellings(name)
        agreed = shared_words(spellings)
        if not is_descriptive("_".join(agreed)) or any(
            words_of(spelling) == agreed for spelling in spellings
        ):
            continue
        # Without its last word, logo_png would no longer say what it is.
        if name not in signature.outputs and words_of(name)[-1] not in agreed:
            endings = list(dict.fromkeys(words_of(spelling)[-1] for spelling in spellings))
            if len(endings) != 2 or not all(map(is_descriptive, endings)) or words_of(name)[:-1] != agreed:
                continue
            agreed += [endings[0], "or", endings[1]]
        neutral = "_".join(trimmed(trimmed(agreed)[::-1])[::-1])
        in_use = {*renamed.values(), *(variable.lstrip("_") for variable in signature.names[0])}
        if name not in fixed and signature.is_free(neutral) and neutral not in in_use:
            renamed[name] = neutral
        elif name in signature.outputs:
            raise Declined(f"{' and '.join(dict.fromkeys(spellings))} have no one name that fits them all")
    return renamed


def helper_names(signature: HelperSignature, is_public: bool, in_tests: bool) -> Iterator[str]:
    """Yield names for a helper, best first. The last are placeholders, which make the patch a draft."""
    # A plain helper named _async_log would read as a forgotten await.
    untrue = "" if signature.runs[0].awaits else "async"
    ideas = ([word for word in words if word != untrue] for words in _Namer(signature).ideas(in_tests))
    names = (("" if is_public else "_") + "_".join(words) for words in ideas if words)
    # A test runner would collect a public name that starts like a test's.
    return (name for name in names if len(name) <= _LONGEST_NAME and is_usable(name) and name[:4] != "test")


class _Namer:
    def __init__(self, signature: HelperSignature) -> None:
        self._signature = signature
        self._runs = signature.runs
        self._run = signature.runs[0]
        self._inputs = signature.inputs
        self._summary = RunSummary(self._run, self._inputs)
        self._is_long = len(self._run.flattened()) >= _FEWEST_VAGUELY_NAMED

    def ideas(self, in_tests: bool) -> Iterator[Words]:
        """Yield possible names for the helper, each as a list of words, the best first."""
        signature, runs = self._signature, self._runs
        own = self._own_name()
        if in_tests and (not own or "".join(own).startswith("setup")):
            yield from self._from_fixtures()
        if own:
            yield from (own, ["shared", *own])
        if self._run.is_whole:
            yield from self._from_function_names()
        has_result = signature.outputs or signature.returns_value
        yield from (words for words in map(_from_comment, runs) if has_result or words[:1] != ["get"])
        yield from self._from_results()
        if signature.returns and all(2 * run.code_lines > run.whole.code_lines for run in runs):
            yield from self._from_function_names()
        if signature.returns_value:
            yield from self._from_product()
        if self._run.is_whole or not has_result:
            yield from self._from_effects()
        yield from self._from_action()
        yield from self._placeholders()

    def _own_name(self) -> Words:
        """Return the name that the functions all have, if the runs are most of them."""
        name = self._run.definition.name
        is_theirs = all(
            run.definition.name == name and run.code_lines >= _MOST_OF_A_FUNCTION * run.whole.code_lines
            for run in self._runs
        )
        return words_of(name) if is_theirs and not is_special(name) and not name.startswith("test") else []

    def _agreed(self, name: str) -> str:
        """A name without the words that only some sites use in it. Empty if it then says nothing."""
        is_variable = name in self._signature.names[0]
        agreed = "_".join(shared_words(self._signature.spellings(name))) if is_variable else name
        return agreed if is_descriptive(agreed) else ""

    def _from_function_names(self) -> Iterator[Words]:
        names = list(dict.fromkeys(run.definition.name for run in self._runs))
        words = [words_of(name) for name in names]
        if any(map(is_special, names)):
            yield from [["initialize"]] if names == ["__init__"] and self._run.is_whole else []
            return
        if len(names) == 1:
            yield from words if self._run.is_whole or len(words[0]) > 1 else []
            return
        head = shared_start(words)
        tail = shared_start([word[len(head) :][::-1] for word in words])[::-1]
        common = trimmed([*head, *tail])
        middles = [word[len(head) : len(word) - len(tail)] for word in words]
        if len(common) > 1 and not VERBS.isdisjoint(common):
            yield common
        if list(map(len, middles)) == [1, 1] and (common or self._run.is_whole):
            yield [*head, *middles[0], "or", *middles[1], *tail]
        only_returns = self._signature.returns_value and not self._summary.acts
        if common and common[0] not in VERBS | LINKS and only_returns:
            yield ["get", *common]
        if len(common) > 1:
            yield common

    def _from_results(self) -> Iterator[Words]:
        """Yield names made from the variables that the run produces, such as get_width_and_height."""
        results, last = self._signature.outputs, self._run.statements[-1]
        if isinstance(last.node, cst.Return):
            returned = (use.node.value for use in self._run.occurrences_in(last) if not use.attributes)
            results = [name for name in dict.fromkeys(returned) if name in self._run.bound_names]
            if not self._run.is_whole and not isinstance(last.node.value, cst.Name | cst.Tuple):
                return
        telling = [words_of(agreed) for name in results if (agreed := self._agreed(name))]
        unnamed = [name for name in results if not self._agreed(name)]
        is_named = len(telling) > len(unnamed) or (telling and self._is_long)
        if not is_named or not set(unnamed).isdisjoint(self._inputs):
            return
        is_pure = not self._summary.acts and set(self._summary.changed) <= set(results)
        # A name for its results would tell half the story, unless the rest is a small part.
        if not is_pure and not self._summary.is_mostly_for(results):
            return
        for verb in self._verbs_for_results(results) if is_pure else ["prepare"]:
            if len(telling) == 1:
                yield telling[0] if telling[0][0] in ("is", "has", "should") else [verb, *telling[0]]
                continue
            if is_descriptive("_".join(theme := _theme(telling))):
                yield [verb, *theme, "details"]
            yield [verb, *(word for phrase in telling[:-1] for word in phrase), "and", *telling[-1]]

    def _verbs_for_results(self, results: Sequence[str]) -> tuple[str, str]:
        tokens = self._run.tokens
        if set(results) <= set(self._inputs):
            updates = any(use.access == Access.UPDATE for use in self._run.occurrences)
            accumulates = self._summary.changed or updates
            return ("update", "adjust") if accumulates else ("resolve", "update")
        if count(tokens, *_ARITHMETIC) > 1:
            return "compute", "get"
        return ("get", "resolve") if {".append", ".extend", ".add"}.isdisjoint(tokens) else ("build", "get")

    def _from_product(self) -> Iterator[Words]:
        last = self._summary.statements[-1].node
        if isinstance(last, cst.Return) and last.value and not self._summary.acts:
            calls = (node for node in descendants(last.value) if isinstance(node, cst.Call))
            made = {dotted_name(call.func).rpartition(".")[2] for call in calls}
            if len(classes := [name for name in made if name[:1].isupper()]) == 1:
                yield ["build", *words_of(classes[0])]

    def _from_effects(self) -> Iterator[Words]:
        """Yield names for what the run sets, updates, prints or checks."""
        summary = self._summary
        does_more = summary.acts or summary.changed or self._signature.returns_value
        if contains(self._run.tokens, cst.Raise) and not does_more:
            yield from self._from_checks()
        changed = Counter(map(self._agreed, summary.changed))
        fields = [use.attributes[0] for use in self._run.occurrences if _sets_field(use)]
        if fields and len(fields) == len(summary.changed) >= len(summary.calls):
            if len(changed) <= 2 and all(changed):
                yield ["set", *words_of("_and_".join(changed))]
            elif theme := shared_start([words_of(field) for field in fields]):
                yield ["set", *theme, "fields"]
        for name, times in changed.most_common(1):
            if name and 2 * times >= max(len(summary.changed), len(summary.calls)):
                yield ["update", *words_of(name)]
        if summary.changed and not any(changed) and not summary.acts:
            yield from (["add", *words] for words in self._subject())
        if set(summary.calls) == {"print"} and not summary.changed:
            yield from (["print", *words] for words in self._subject())

    def _from_checks(self) -> Iterator[Words]:
        """Yield names such as check_size, for a run that only tests its inputs and raises."""
        raises = (
            statement for statement in self._summary.statements if isinstance(statement.node, cst.Raise)
        )
        raising = [range(statement.first_token, statement.end_token) for statement in raises]
        tested = Counter(
            self._agreed(subject_of(use))
            for use in self._run.occurrences
            if use.node.value in self._inputs and not any(use.token in span for span in raising)
        )
        if 0 < len(tested) <= 2 and all(tested):
            yield from ([verb, *words_of("_and_".join(tested))] for verb in ("check", "validate"))
        if set(self._inputs) <= set(self._run.function.scope.parameters) and "self" not in self._inputs:
            yield ["check", "arguments"]

    def _from_action(self) -> Iterator[Words]:
        """What it has one of two things do to the other: "send payload", for connection.send(...)."""
        given = [name for name in self._inputs if name not in ("self", "cls")]
        calls = (use for use in self._run.occurrences if use.starts_callee)
        actions = Counter(
            (use.node.value, verb)
            for use in calls
            if use.node.value in given and (verb := (use.node.value, *use.attributes)[-1]) in _ACTIONS
        )
        for (agent, verb), _ in actions.most_common(1) if len(given) == 2 else ():
            if patient := self._agreed(next(name for name in given if name != agent)):
                yield [verb, *words_of(patient)]

    def _from_fixtures(self) -> Iterator[Words]:
        """Yield names such as set_up_user_and_team, for the attributes and variables that a test is given."""
        fields = dict.fromkeys(use.attributes[0] for use in self._run.occurrences if _sets_field(use))
        results = filter(None, map(self._agreed, self._signature.outputs))
        if things := [name.strip("_") for name in (*fields, *results)]:
            yield ["set", "up", *things[:-1], *["and"] * (len(things) > 1), things[-1]]
            yield ["set", "up", things[0], "fixtures"]

    def _placeholders(self) -> Iterator[Words]:
        """Yield names that only say where the code came from, for someone to replace."""
        names = list(dict.fromkeys(run.definition.name for run in self._runs))
        either = words_of("_or_".join(names))
        is_short = len(names) == 2 and len(either) <= _MOST_JOINED_WORDS
        if self._run.is_whole and is_short and not any(map(is_special, names)):
            yield either
        origin = [word for word in words_of(names[0]) if word != "test"][:_MOST_JOINED_WORDS]
        yield ["shared", "by", *origin]
        yield from (["shared", "step", str(number)] for number in range(1, _MOST_PLACEHOLDERS))

    def _subject(self) -> Iterator[Words]:
        """The one thing that it is given, besides a nameless container to fill."""
        containers = [name for name in self._summary.changed if not self._agreed(name)]
        given = [name for name in self._inputs if name not in ("self", "cls", *containers)]
        if len(given) == 1 and (agreed := self._agreed(given[0])):
            yield words_of(agreed)


def _from_comment(run: Run) -> Words:
    """A comment that heads the run and no part of it, such as "# Load the config"."""
    comments, first = run.walk.layout.comments, run.statements[0].start_line
    heads_part = any(other.start_line > one.end_line + 1 for one, other in pairwise(run.statements))
    if run.is_whole or heads_part or first - 1 not in comments or first - 2 in comments:
        return []
    if not run.source.lines[run.first_line - 2].lstrip().startswith("#"):
        return []
    words = []
    for word in words_of(re.split(r"[,.;:(]| - ", comments[first - 1])[0].replace("'s", "")):
        if word in _CLAUSE_OPENERS:
            break
        words += [] if word in _FILLERS else [word]
    words = trimmed(words)
    return words if 2 <= len(words) <= 5 and words[0] in VERBS else []


def _theme(names: Sequence[Words]) -> Words:
    """How most of three or more names start: "error" for status, error_headers and error_text."""
    ((first, count),) = Counter(given[0] for given in names).most_common(1)
    alike = [given for given in names if given[0] == first]
    return trimmed(shared_start(alike)) if 2 * count > len(names) > 2 else []


def _sets_field(occurrence: Occurrence) -> bool:
    is_own = occurrence.node.value in ("self", "cls") and len(occurrence.attributes) == 1
    return is_own and occurrence.access == Access.STORE_ATTRIBUTE
