"""Fits the weights that rank duplicates, and checks them on releases left out of the fit.

    python -m results.benchmarks.fit_strength RELEASES

RELEASES holds each release that ranking-labels.jsonl names, unpacked in a folder NAME-VERSION. Only groups in
production code are used. Copy the weights to sweeper_analyzers/duplicates/scoring.py.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from math import exp
from pathlib import Path
from statistics import fmean

from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.survey import Survey
from sweeper_analyzers.duplicates.proposals import Proposals
from sweeper_analyzers.duplicates.scoring import WEIGHTS, Signals
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role

LABELS = Path(__file__).with_name("ranking-labels.jsonl")
FOLDS = 4
RIDGE = 0.7
ROUNDS = 60
Example = tuple[Signals, bool]


def examples_of(project: Project, answers: dict[tuple[str, ...], bool]) -> Iterator[Example]:
    proposals = Proposals(project)
    for group in proposals.selection.groups:
        sites = sorted(each.site for each in group.fragments)
        key = tuple(f"{site.path}:{site.start_line}" for site in sites[:2])
        if key in answers and group.fragments[0].module.role is not Role.TEST:
            yield proposals.signals(group), answers[key]


def chance(score: float) -> float:
    return 1 / (1 + exp(-score))


def fit(examples: list[Example]) -> Signals:
    """Ridge logistic regression, by Newton steps on one centred signal at a time."""
    means = {name: fmean(each[name] for each, _ in examples) for name in WEIGHTS} | {"base": 0.0}
    columns = {name: [each[name] - means[name] for each, _ in examples] for name in WEIGHTS}
    weights, scores = dict.fromkeys(WEIGHTS, 0.0), [0.0] * len(examples)
    for _ in range(ROUNDS):
        for name, column in columns.items():
            rows = list(zip(column, map(chance, scores), examples, strict=True))
            slope = sum(x * (p - answer) for x, p, (_, answer) in rows) + RIDGE * weights[name]
            step = slope / (sum(x * x * p * (1 - p) for x, p, _ in rows) + RIDGE)
            weights[name] -= step
            scores = [score - step * x for score, x in zip(scores, column, strict=True)]
    weights["base"] -= sum(weights[name] * means[name] for name in WEIGHTS)
    return weights


def report(releases: list[list[Example]]) -> None:
    for name, weight in fit([each for release in releases for each in release]).items():
        print(f"{weight:6.2f}  {name}")
    by_fifth: dict[int, list[bool]] = {}
    for fold in range(FOLDS):
        weights = fit([each for n, release in enumerate(releases) if n % FOLDS != fold for each in release])
        for signals, answer in (each for release in releases[fold::FOLDS] for each in release):
            score = sum(weights[name] * value for name, value in signals.items())
            by_fifth.setdefault(int(5 * chance(score)), []).append(answer)
    for fifth, answers in sorted(by_fifth.items()):
        print(
            f"strength from {fifth / 5}: {sum(answers)} of {len(answers)} left out were worth a pull request"
        )


def read_labels() -> dict[str, dict[tuple[str, ...], bool]]:
    answers: dict[str, dict[tuple[str, ...], bool]] = {}
    for label in map(json.loads, LABELS.read_text(encoding="utf-8").splitlines()):
        folder = label["release"].replace("==", "-")
        answers.setdefault(folder, {})[tuple(label["sites"])] = label["worth_a_pr"]
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("releases", type=Path)
    folder, settings, releases = parser.parse_args().releases, Settings(), []
    for name, answers in read_labels().items():
        with open_engine(None) as engine, tempfile.TemporaryDirectory() as cache:
            survey = Survey(
                take_snapshot(folder / name, settings.paths), settings, engine, Path(cache), Progress()
            )
            releases.append(list(examples_of(survey.project, answers)))
    report(releases)


if __name__ == "__main__":
    main()
