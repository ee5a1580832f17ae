"""Which of the repository's helpers some code may have written again."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from math import log

from sweeper.jury.reading.outline import Function, Outline

_LONGEST_HELPER = 60
# As a share of the weight of a term that only one function has.
_LEAST_SCORE = 0.45


class HelperIndex:
    """Finds helpers by the rare words and calls that they have in common with a function."""

    def __init__(self, outlines: Mapping[str, Outline]) -> None:
        functions = [(path, function) for path, outline in outlines.items() for function in outline.functions]
        uses = Counter(term for _, function in functions for term in function.terms)
        self._rarity = {term: log(1 + len(functions) / count) for term, count in uses.items()}
        self._least_score = _LEAST_SCORE * log(1 + len(functions))
        self._helpers = [
            (path, function)
            for path, function in functions
            if function.is_helper and function.last_line - function.first_line < _LONGEST_HELPER
        ]
        self._by_term: defaultdict[str, list[int]] = defaultdict(list)
        for index, (_, helper) in enumerate(self._helpers):
            for term in helper.terms:
                self._by_term[term].append(index)

    def related_to(self, functions: Collection[Function]) -> list[tuple[str, Function]]:
        """Return other helpers with their paths, first those most of whose terms one function has too."""
        scores: dict[int, float] = {}
        for function in functions:
            for index in {index for term in function.terms for index in self._by_term[term]}:
                helper = self._helpers[index][1]
                if helper.name.rpartition(".")[2] not in function.terms:
                    common = self._weight(helper.terms & function.terms)
                    scores[index] = max(scores.get(index, 0), common**2 / self._weight(helper.terms))
        best = sorted(scores, key=lambda index: (-scores[index], index))
        related = (self._helpers[index] for index in best if scores[index] >= self._least_score)
        return [(path, helper) for path, helper in related if helper not in functions]

    def _weight(self, terms: Collection[str]) -> float:
        return sum(self._rarity[term] for term in sorted(terms))
