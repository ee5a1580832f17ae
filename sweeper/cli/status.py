"""A proposal's status in words: why it has it, and what would move it on."""

from typing import TYPE_CHECKING

from sweeper.cli.terminal import counted

if TYPE_CHECKING:
    from sweeper.store.details import Details


def explain_status(details: "Details") -> str:
    """Say why a proposal has its status, and what the user can do next."""
    proposal = details.proposal
    match proposal["status"]:
        case "gone" if proposal["merged"]:
            return f"Merged: {proposal['pr_url']}" if proposal["pr_url"] else "Its branch was merged."
        case "gone":
            return "The last sweep no longer found it."
        case "dismissed":
            return f"Dismissed: {proposal['dismissed_because']}"
        case "in_pr":
            return f"In a pull request: {proposal['pr_url']}"
        case "refuted":
            return f"Refuted by the {proposal['refuted_by']}."
        case "escalated":
            return f"The jury could not settle it: `sweeper approve {proposal['id']}`, or dismiss it."
        case "ready":
            unreviewed = " No jury has reviewed it." if proposal["unreviewed"] else ""
            return f"Ready for `sweeper batch`. {_why_ready(details)}{unreviewed}"
    return _obstacle(details) or _why_it_needs_a_yes(details)


def _obstacle(details: "Details") -> str:
    """Say what holds the patch back, if it is more than the lack of a yes."""
    to_write = f"To write one: `sweeper next {details.proposal['id']}`."
    match details.proposal["held_by"]:
        case "no-patch":
            return f"There is no patch: {details.proposal['declined']}".rstrip(":. ") + f". {to_write}"
        case "failed-check":
            return f"Its patch failed a check. {to_write}"
        case "unverified":
            return "An earlier release stored its patch. Run `sweeper sweep` to verify it."
        case "dismissal":
            return (
                f"Its patch would change code that the dismissal {details.protected_by} protects."
                " Fix it by hand, or take that back with `sweeper reopen`."
            )
        case "closed-pr":
            return (
                "Its patch was in a pull request that was closed, so it is not offered again."
                f" To undo that: `sweeper reopen --pr {details.closed_in}`."
            )
    return ""


def _why_ready(details: "Details") -> str:
    if not details.verification.doubts:
        return "The verifier has no doubts."
    return (
        "It was approved with its doubts."
        if details.proposal["approved"]
        else "The judge answered its doubts."
    )


def _why_it_needs_a_yes(details: "Details") -> str:
    """Say why a patch waits for a person's approval, and how to give it."""
    proposal, verification = details.proposal, details.verification
    names = ", ".join(name.rpartition(":")[2] for name in verification.new_names)
    reasons = {
        "objection": "The jury objects to this patch.",
        "doubts": f"The verifier has {counted(len(verification.doubts), 'doubt')} about its patch.",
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
    rename = ", with `--name NEW` for a better name" if names and not proposal["patch_model"] else ""
    return " ".join([*sentences, f"To ship it: `sweeper approve {proposal['id']}`{rename}."])
