"""The cheapest adequate set-up, and what to do about the errors that remain."""

from collections.abc import Sequence

from sweeper.calibration.measures import Errors, Result, Score

GATE = "gate only"
PANEL = "panel"

# A wrong proposal that gets through costs trust; a good one that is lost costs only a cleanup.
PRECISION = 0.9
RECALL = 0.7
_ENOUGH_OF_EACH_LABEL = 10
_NEARLY_ALWAYS = 0.85
_LEAST_GAP = 0.1


def recommend(scores: Sequence[Score], results: Sequence[Result]) -> str | None:
    """Return the set-up to recommend.

    None where no set-up is adequate, or the labels could not show one to be wrong.
    """
    if all(result.good for result in results):
        return None
    adequate = [
        score for score in scores if (score.precision or 0) >= PRECISION and (score.recall or 0) >= RECALL
    ]
    priced = all(score.per_item.usd is not None for score in adequate)

    def cost(score: Score) -> tuple[float, float]:
        tokens = score.per_item.input_tokens + score.per_item.output_tokens
        return (score.per_item.usd or 0) if priced else 0, tokens

    return min(adequate, key=cost).setup if adequate else None


def advise(scores: Sequence[Score], errors: Errors, results: Sequence[Result]) -> list[str]:
    """Return sentences that say which set-up to use, and what is wrong with the jurors or labels."""
    jurors = [score for score in scores if score.setup not in (GATE, PANEL)]
    stamps = [line for juror in jurors if (line := _rubber_stamp(juror))]
    best = recommend(scores, results)
    bar = f"{PRECISION:.0%} precision and {RECALL:.0%} recall"
    lines = [f"Use {best}: it is the cheapest set-up with {bar}." if best else f"No set-up has shown {bar}."]
    lines += stamps
    lines += [
        f"{juror.setup} gave no valid vote on {juror.undecided:.0%} of the items:"
        " it abstained, gave no real quote or failed."
        for juror in jurors
        if (juror.undecided or 0) >= 0.5
    ]
    if not jurors:
        lines.append("No jurors are configured, so only the gate was measured.")
    elif len(stamps) < len(jurors):
        lines += _on_errors(errors, len(jurors), best)
    good = sum(result.good for result in results)
    if min(good, len(results) - good) < _ENOUGH_OF_EACH_LABEL:
        lines.append(
            f"With {good} good and {len(results) - good} bad labels, these figures are rough."
            f" Measure at least {_ENOUGH_OF_EACH_LABEL} of each."
        )
    return lines


def _rubber_stamp(juror: Score) -> str | None:
    """Detect a juror whose verdict does not depend on the label: always yes, always no, or at random."""
    good, bad = juror.yes_to_good, juror.yes_to_bad
    if bad is not None and bad >= _NEARLY_ALWAYS:
        habit = f"approved {bad:.0%} of the bad proposals"
    elif good is not None and 1 - good >= _NEARLY_ALWAYS:
        habit = f"rejected {1 - good:.0%} of the good proposals"
    elif good is not None and bad is not None and good - bad < _LEAST_GAP:
        return (
            f"{juror.setup} is no better than chance: it said yes to {good:.0%} of the good proposals"
            f" and {bad:.0%} of the bad. Replace it."
        )
    else:
        return None
    return f"{juror.setup} is a rubber stamp: it {habit} that it voted on. Replace it."


def _on_errors(errors: Errors, jurors: int, best: str | None) -> list[str]:
    """Return advice on the jurors' errors: a rule where they cluster, a panel where they scatter."""
    clusters = [
        cluster
        for cluster in errors.by_category or errors.by_kind
        if cluster.errors >= 2 and 2 * cluster.errors >= cluster.items
    ]
    lines = [
        f"Errors cluster in {cluster.name} ({cluster.errors} of {cluster.items} items)."
        " Write a code check or a rule for it: more of the same jurors would share the blind spot."
        for cluster in clusters
    ]
    loose = errors.scattered + len(errors.shared) - sum(cluster.errors for cluster in clusters)
    if best is None and loose > sum(cluster.errors for cluster in clusters):
        step = "Add a second juror" if jurors == 1 else "Keep a panel, and add a juror"
        lines.append(f"{loose} errors scatter, which is where a panel helps. {step} from another family.")
    elif best == PANEL:
        lines.append(f"The jurors err on different items ({errors.scattered}), so the panel earns its cost.")
    return lines
