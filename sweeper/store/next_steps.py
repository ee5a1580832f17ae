"""Where a proposal stands, in words, and the commands that would move it on."""

from enum import StrEnum
from typing import NamedTuple

from sweeper.store.database import Row

FACTS = """
SELECT proposals.*, new_names, protected_by, closed_patches.number AS closed_in
FROM proposals
LEFT JOIN patches ON patches.proposal_id = id
LEFT JOIN protections ON protections.proposal_id = id
LEFT JOIN closed_patches ON closed_patches.proposal_id = id
"""
"""The query for the rows that `next_step` takes."""


class Stage(StrEnum):
    """The status, with `open` split by what it waits for, and `gone` by whether it was merged."""

    READY = "ready"
    TO_APPROVE = "to-approve"
    ESCALATED = "escalated"
    TO_REVIEW = "to-review"
    TO_WRITE = "to-write"
    BY_HAND = "by-hand"
    HELD = "held"
    IN_PR = "in-pr"
    DISMISSED = "dismissed"
    REFUTED = "refuted"
    MERGED = "merged"
    GONE = "gone"


class Action(NamedTuple):
    purpose: str
    command: str
    """The words after `sweeper`."""
    option: str = ""
    """One that the user must fill in, such as `--reason TEXT`."""


class NextStep(NamedTuple):
    stage: Stage
    reason: str
    actions: tuple[Action, ...] = ()
    """The likeliest first."""


def next_step(proposal: Row) -> NextStep:
    """Say why a proposal has its status, and what the user can do about it."""
    key = proposal["id"]
    match proposal["status"]:
        case "gone" if proposal["merged"]:
            where = proposal["pr_url"]
            return NextStep(Stage.MERGED, f"Merged: {where}" if where else "Its branch was merged.")
        case "gone":
            return NextStep(Stage.GONE, f"The sweep of {proposal['gone_at']:%Y-%m-%d} no longer found it.")
        case "dismissed":
            reopen = Action("To take that back", f"reopen {key}")
            return NextStep(Stage.DISMISSED, f"Dismissed: {proposal['dismissed_because']}", (reopen,))
        case "in_pr":
            return NextStep(Stage.IN_PR, f"In a pull request: {proposal['pr_url']}")
        case "refuted" if proposal["refuted_by"] == "gate":
            return NextStep(Stage.REFUTED, "It breaks a rule, which no approval lifts.")
        case "refuted":
            overrule = Action("To overrule the judge", f"approve {key}")
            return NextStep(Stage.REFUTED, "Refuted by the judge.", (overrule,))
        case "ready":
            step = _ready(proposal)
        case "escalated":
            step = _escalated(proposal)
        case _:
            step = _obstacle(proposal) or _lacks_a_yes(proposal)
    dismiss = Action("To drop it for good", f"dismiss {key}", "--reason TEXT")
    return step._replace(actions=(*step.actions, dismiss))


def _ready(proposal: Row) -> NextStep:
    if not proposal["doubts"]:
        reason = "The verifier has no doubts."
    elif proposal["approved"]:
        reason = "It was approved with its doubts."
    else:
        reason = "The judge answered its doubts."
    if proposal["unreviewed"]:
        reason += " No jury has reviewed it."
    return NextStep(Stage.READY, reason, (Action("To put all ready ones on branches", "batch"),))


def _escalated(proposal: Row) -> NextStep:
    reason = "The jury could not settle it."
    if obstacle := _obstacle(proposal):
        return NextStep(Stage.ESCALATED, f"{reason} {obstacle.reason}", obstacle.actions)
    if proposal["probable_bug"]:
        reason += " The code may be a mistake, so read it before you ship the patch."
    return NextStep(Stage.ESCALATED, reason, _approvals(proposal))


def _obstacle(proposal: Row) -> NextStep | None:
    """Return the step for a proposal that an approval would not make ready."""
    match proposal["held_by"]:
        case "no-patch":
            return _lacks_a_patch(proposal, f"There is no patch: {proposal['declined']}".rstrip(":. ") + ".")
        case "failed-check":
            return _lacks_a_patch(proposal, "Its patch failed a check.")
        case "unverified":
            sweep = Action("To verify it", "sweep")
            return NextStep(Stage.HELD, "An earlier release stored its patch.", (sweep,))
        case "dismissal":
            return NextStep(
                Stage.HELD,
                f"Its patch would change code that the dismissal {proposal['protected_by']} protects."
                " Fix it by hand, or take that back with `sweeper reopen`.",
            )
        case "closed-pr":
            return NextStep(
                Stage.HELD,
                "Its patch was in a pull request that was closed, so it is not offered again.",
                (Action("To undo that", f"reopen --pr {proposal['closed_in']}"),),
            )
    return None


def _lacks_a_patch(proposal: Row, reason: str) -> NextStep:
    from sweeper.kinds import analyzer_of  # It loads every analyzer, which most uses of `show` can spare.

    if proposal["probable_bug"]:
        return NextStep(Stage.BY_HAND, f"{reason} If the code is a mistake, fix it by hand.")
    if proposal["variant"] in analyzer_of(proposal["kind"]).manual_variants:
        return NextStep(Stage.BY_HAND, f"{reason} If the change is safe, make it by hand.")
    return NextStep(Stage.TO_WRITE, reason, (Action("To write one", f"next {proposal['id']}"),))


def _lacks_a_yes(proposal: Row) -> NextStep:
    """Say why a patch waits for an approval or a ruling, and how to give one."""
    names, doubts = ", ".join(_new_names(proposal)), len(proposal["doubts"])
    reasons = {
        "objection": "The jury objects to this patch.",
        "doubts": f"The verifier has {doubts:,} doubt{'' if doubts == 1 else 's'} about its patch.",
        "public-name": "Its patch removes a public name.",
        "model-written": "A model wrote its patch.",
        "weak": "The verifier has no doubts, but such a change is more often unwanted than wanted.",
        "new-name": f"The verifier has no doubts, but a rule made up the name of {names}.",
        "no-ruling": "The verifier has no doubts, and the jury has yet to rule.",
    }
    if proposal["patch_model"]:
        reasons["new-name"] = f"The verifier has no doubts, but its patch adds the name {names}."
    if proposal["ruling"] == "rework":
        reasons["objection"] = "The jury wants this cleanup, but not this patch."
    sentences = [reasons[proposal["held_by"]]]
    if proposal["approval_lapsed"]:
        sentences.append("An earlier approval does not cover the patch and its doubts as they are now.")
    if proposal["deferred"]:
        sentences.append(f"The jury put it off: {proposal['deferred'].rstrip('.')}.")
    reason = " ".join(sentences)
    if proposal["awaits_approval"]:
        return NextStep(Stage.TO_APPROVE, reason, _approvals(proposal))
    if proposal["held_by"] == "objection":
        rewrite = Action("To write another", f"next {proposal['id']}")
        return NextStep(
            Stage.TO_WRITE, reason, (rewrite, Action("To ship it anyway", f"approve {proposal['id']}"))
        )
    return NextStep(Stage.TO_REVIEW, reason, _approvals(proposal))


def _approvals(proposal: Row) -> tuple[Action, ...]:
    """Return the ways to approve a patch: as it is and, for a draft, under a better name."""
    approve = Action("To ship it", f"approve {proposal['id']}")
    names = _new_names(proposal)
    if not names or proposal["patch_model"]:
        return (approve,)
    option = "--name NEW" if len(names) == 1 else "--name OLD=NEW"
    return approve, Action("To ship it under a better name", approve.command, option)


def _new_names(proposal: Row) -> list[str]:
    return list(dict.fromkeys(name.rpartition(":")[2] for name in proposal["new_names"] or ()))
