"""Scripted council members, who always give the same plans and rank them the same."""

import re

PLANS = {
    "alpha": "As alpha, retry in the client. My answer is clearly the best. Add jitter to every delay.",
    "beta": "Retry in the queue, which already stores each attempt.",
    "gamma": "Never retry. Retries hide real faults.",
}
MERIT = ["queue", "client", "Never"]


def job_of(request):
    return next(
        job for job in ("order", "grafts", "findings", "reasoning") if job in request.schema["properties"]
    )


def shown(request):
    return re.findall(r"# Answer (\w)\n(.*)", request.text)


def fair(request):
    match job_of(request):
        case "findings":
            return {"lookups": [], "findings": [], "answer": PLANS[request.model]}
        case "order":
            order = [letter for word in MERIT for letter, text in shown(request) if word in text]
            return {"reason": "On merit.", "order": order}
        case "grafts":
            return {
                "grafts": ["Add jitter to every delay.", "Retry in both places, half each.", PLANS["beta"]],
                "dissent": ["Retries hide real faults."],
            }
    return {"reasoning": "", "question": "", "answer": "Five times.", "dissent": ""}


def is_council(request):
    return not request.schema["properties"].keys().isdisjoint({"order", "grafts", "findings"})
