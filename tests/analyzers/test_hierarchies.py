"""Random class hierarchies, full of twin methods and overrides, answer alike after each patch."""

import random

from tests.support.programs import results_of
from tests.support.surveys import survey_of

CLASSES = ("WebPage", "WikiPage", "BlogPage", "NewsPage", "HelpPage")
NAMES = ("size", "_size", "__size", "_grow", "__grow", "__call__")
STEPS = "".join(f"        x = x * {n} % 101 + self.step\n" for n in range(2, 12))
ASK = """
def ask(call, *arguments):
    try:
        return call(*arguments)
    except (AttributeError, TypeError, RecursionError) as error:
        return type(error).__name__
"""


def random_method(rng, name, holder):
    # Calls lead only to names further down the list, so that they end.
    callee = rng.choice([*NAMES[NAMES.index(name) + 1 :], "last"])
    body = rng.choice(
        [
            *[f"{STEPS}        return x\n"] * 4,
            f"{STEPS}        return self.{callee}(x)\n",
            f"{STEPS}        return x + self.__secret\n",
            f"{STEPS}        return x + len(__class__.__name__)\n",
            f"{STEPS}        return x + {rng.randrange(3)}\n",
            *[f"        return self.{callee}(x)\n"] * 2,
            f"        return super().{name}(x)\n",
            f"        return {holder}.last(self, x)\n",
        ]
    )
    return f"    def {name}(self, x):\n{body}\n"


def random_class(rng, number):
    name, earlier = CLASSES[number], CLASSES[:number]
    spelling = rng.choice(["{}"] * 4 + ["same({})"])
    bases = ["Page", *earlier] if number else ["Page", "object"]
    base = rng.choice([spelling.format(rng.choice(bases)), "Page", "object"])
    own = rng.sample(NAMES, rng.randint(1, 4))
    calls = "".join(f"ask(lambda: self.{each}(x)), " for each in own)
    return (
        f"class {name}({base}):\n    step = {number}\n    __secret = {number}\n\n"
        + "".join(random_method(rng, each, name) for each in own)
        + f"    def last(self, x):\n        return x - {number}\n\n"
        + f"    def use{number}(self, x):\n        return [{calls}]\n"
    )


def random_hierarchy(rng):
    classes = [random_class(rng, number) for number in range(5)]
    root = "def same(base):\n    return base\n\n\nclass Page:\n    step = 7\n"
    split = rng.randint(2, 5)
    known, every = ", ".join(CLASSES[:split]), ", ".join(CLASSES)
    return {
        "app/__init__.py": "",
        "app/pages.py": "\n\n".join([ASK.lstrip(), root, *classes[:split]]),
        "app/main.py": "\n\n".join(
            [
                f"from app.pages import Page, ask, same, {known}\n",
                *classes[split:],
                f"def run():\n    pages = [each() for each in ({every})]\n    return [\n"
                + "".join(
                    f"        [page.use{n}(3) for page in pages if hasattr(page, 'use{n}')],\n"
                    for n in range(5)
                )
                + "    ]\n",
            ]
        ),
    }


def check(seed, folder):
    files = random_hierarchy(random.Random(seed))
    survey = survey_of(files, analysis={"keep": ["run"]})
    passed = [each.candidate for each in survey.analysis.findings if each.patch and each.patch.check.passed]
    before, *after = results_of(folder, [files, *(files | survey.rewrite(each, {}) for each in passed)])
    assert isinstance(before, list), before
    assert [each.title for each, result in zip(passed, after, strict=True) if result != before] == [], seed
    return {(each.kind, each.variant) for each in passed}


def test_patches_keep_what_every_class_answers(tmp_path):
    patched = set().union(*(check(seed, tmp_path / str(seed)) for seed in range(40)))
    assert {kind for kind, _ in patched} >= {"duplicate-function", "pass-through"}
