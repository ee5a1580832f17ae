"""From what each set-up said of each item to its scores. Pure arithmetic."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct


class Measurement(Struct, frozen=True, kw_only=True):
    """One run of one set-up on one item, with what it would cost uncached."""

    accepts: bool | None
    """None for an abstention, a void vote, a failed call or an escalation."""
    said: bool | None
    """A juror's own vote, before code checked its quotes."""
    input_tokens: int = 0
    output_tokens: int = 0
    input_usd: float | None = 0
    output_usd: float | None = 0
    """Both None where the model has no known price."""


class Result(Struct, frozen=True, kw_only=True):
    name: str
    kind: str
    category: str
    good: bool
    passed_gate: bool
    answers: dict[str, list[Measurement]]
    """By set-up, then by run."""


class Cost(Struct, frozen=True):
    input_tokens: float
    output_tokens: float
    input_usd: float | None
    output_usd: float | None

    @property
    def usd(self) -> float | None:
        return None if self.input_usd is None or self.output_usd is None else self.input_usd + self.output_usd

    def times(self, count: float) -> "Cost":
        return Cost(
            self.input_tokens * count,
            self.output_tokens * count,
            self.input_usd and self.input_usd * count,
            self.output_usd and self.output_usd * count,
        )


class Score(Struct, frozen=True, kw_only=True):
    """Shares run from 0 to 1 over all runs, and are None where there was nothing to count."""

    setup: str
    agreement: float | None
    precision: float | None
    recall: float | None
    undecided: float | None
    yes_to_good: float | None
    yes_to_bad: float | None
    """These two are of its verdicts past the gate, valid or void. Where they are alike, it tells nothing."""
    flip_rate: float | None
    per_item: Cost
    per_night: Cost


class Cluster(Struct, frozen=True):
    """A kind or a category, and how many of its items every juror got wrong."""

    name: str
    errors: int
    items: int


class Errors(Struct, frozen=True, kw_only=True):
    shared: list[str]
    """The items that every juror decided wrongly, in most of its runs."""
    scattered: int
    """How many some jurors got wrong, but not all."""
    by_kind: list[Cluster]
    by_category: list[Cluster]


def score(setup: str, results: Sequence[Result], items_per_night: float) -> Score:
    """Measure one set-up's accuracy, steadiness and cost against the labels."""
    pairs = [(result, answer) for result in results for answer in result.answers[setup]]
    rerun = [runs for result in results if result.passed_gate and len(runs := result.answers[setup]) > 1]
    verdicts = [
        (result.good, answer.said)
        for result, answer in pairs
        if result.passed_gate and answer.said is not None
    ]
    per_item = _mean_cost([answer for _, answer in pairs])
    return Score(
        setup=setup,
        agreement=_share([answer.accepts == result.good for result, answer in pairs]),
        precision=_share([result.good for result, answer in pairs if answer.accepts]),
        recall=_share([bool(answer.accepts) for result, answer in pairs if result.good]),
        undecided=_share([answer.accepts is None for _, answer in pairs]),
        yes_to_good=_share([said for good, said in verdicts if good]),
        yes_to_bad=_share([said for good, said in verdicts if not good]),
        flip_rate=_share([len({answer.accepts for answer in runs}) > 1 for runs in rerun]),
        per_item=per_item,
        per_night=per_item.times(items_per_night),
    )


def errors_of(jurors: Sequence[str], results: Sequence[Result]) -> Errors:
    """Compare the jurors' errors. Only items that passed the gate count, as no juror saw the rest."""
    seen = [result for result in results if result.passed_gate]
    mistaken = [(result, sum(_is_wrong(result, juror) for juror in jurors)) for result in seen]
    shared = [result for result, count in mistaken if 0 < count == len(jurors)]

    def clusters(key: Callable[[Result], str]) -> list[Cluster]:
        sizes = Counter(map(key, seen))
        counts = Counter(filter(None, map(key, shared)))
        found = [Cluster(name, errors, sizes[name]) for name, errors in counts.items()]
        return sorted(found, key=lambda cluster: (-cluster.errors, cluster.items, cluster.name))

    return Errors(
        shared=[result.name for result in shared],
        scattered=sum(0 < count < len(jurors) for _, count in mistaken),
        by_kind=clusters(lambda result: result.kind),
        by_category=clusters(lambda result: result.category),
    )


def _is_wrong(result: Result, juror: str) -> bool:
    runs = result.answers[juror]
    return 2 * sum(answer.accepts is (not result.good) for answer in runs) > len(runs)


def _share(facts: Sequence[bool]) -> float | None:
    return sum(facts) / len(facts) if facts else None


def _mean_cost(answers: Sequence[Measurement]) -> Cost:
    priced = all(answer.input_usd is not None for answer in answers)
    total = Cost(
        sum(answer.input_tokens for answer in answers),
        sum(answer.output_tokens for answer in answers),
        sum(answer.input_usd or 0 for answer in answers) if priced else None,
        sum(answer.output_usd or 0 for answer in answers) if priced else None,
    )
    return total.times(1 / len(answers))
