"""Scripted jurors and judges for the model server. They quote real code, and judge nothing."""

import re

from sweeper.config.settings import Settings
from tests.support.model_server import WIRES

JURORS = ("alpha", "beta", "gamma")


def role_of(request):
    fields = request.schema["properties"]
    return "juror" if "votes" in fields else "judge" if "holdings" in fields else "explorer"


def cases_in(request):
    return re.split(r"(?m)^## \d+\n", request.text)[1:]


def real_quote(case):
    return max(re.findall(r"(?m)^[-+ ] *(.+)", case), key=len)[:80].strip()


def votes(request, verdict="approve", quote=None, rule=None, lookups=(), **more):
    """The same verdict on every proposal in the docket."""
    answer = "no" if verdict == "reject" else "yes"
    return {
        "votes": [
            {
                "proposal": number,
                "doubts": answers_to_doubts(case),
                "answers": [
                    {"question": question, "quote": quote or real_quote(case), "answer": answer, "rule": rule}
                    for question in ("premise", "safe", "worthwhile")
                ],
                "reason": f"Having read the code at each site, my answer is {verdict}-{request.model[::-1]}.",
                "verdict": verdict,
                "lookups": list(lookups),
            }
            for number, case in enumerate(cases_in(request), 1)
        ],
        "raised": [],
        **more,
    }


def answers_to_doubts(case):
    site = re.split(r"(?m)^(?:Also|Doubt) ", case)[0]
    return [
        {"doubt": int(number), "quote": real_quote(lines or site), "reason": "Harmless."}
        for numbers, lines in re.findall(r"(?m)^Answer doubt (\d+(?:, \d+)*).*\n?((?: .*\n?)*)", case)
        for number in numbers.split(", ")
    ]


def holdings(request, outcome="upheld", quote=None, rule=None, reason="So I find."):
    return {
        "holdings": [
            {
                "proposal": n,
                "reason": reason,
                "quote": quote or real_quote(case),
                "rule": rule,
                "outcome": outcome,
                "answers": answers_to_doubts(case),
            }
            for n, case in enumerate(cases_in(request), 1)
        ]
    }


def agreeable(request):
    if role_of(request) == "explorer":
        return {"lookups": [], "raised": []}
    return votes(request) if role_of(request) == "juror" else holdings(request)


def full_bench(server, jurors=JURORS, judge=True, window=None, **settings):
    """Jurors in each wire format, and a judge."""
    return Settings(
        jurors=[
            server.seat(wire, name, context_window=window) for wire, name in zip(WIRES, jurors, strict=False)
        ],
        judge=server.seat("openai", "judge", context_window=window) if judge else None,
        **settings,
    )


def dead_modules(count, dead="spare"):
    """Files that each hold one proposal for a jury. Its patch has a doubt unless `dead` is a private name."""
    return {
        f"app/m{n:03}.py": f"def total_{n}(xs):\n    return sum(xs)\n\n\ndef {dead}_{n}():\n    return {n}\n"
        for n in range(count)
    } | {
        "app/__init__.py": "",
        "main.py": "".join(
            f"from app.m{n:03} import total_{n}\n\nprint(total_{n}([]))\n" for n in range(count)
        ),
    }
