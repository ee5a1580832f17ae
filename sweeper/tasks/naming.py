"""Giving a draft the names that a person chose."""

from collections.abc import Sequence

from sweeper.errors import SweeperError
from sweeper.records import NAMED, SUBMITTED, Patch
from sweeper.renaming import BadName, rename
from sweeper.store.database import Database
from sweeper.store.model_patches import record_patch
from sweeper.store.patches import doubt_keys, new_doubts
from sweeper.store.proposals import Proposal, load_proposals
from sweeper.store.tasks import names_to_give
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Declined


def name_draft(db: Database, run: int, survey: Survey, proposal: Proposal, names: Sequence[str]) -> Patch:
    """Store a proposal's patch with other names, each given as NEW or OLD=NEW, or raise `BadName`.

    The renamed patch is checked anew, and must break no rule and raise no doubt that the draft did not.
    """
    candidate, shown = proposal.finding.candidate, proposal.finding.patch
    if not shown or not shown.check.passed:
        raise BadName(f"{proposal.id} has no patch that passes the rules, so there is nothing to name.")
    is_codemods = shown.model in (None, NAMED)
    try:
        after = proposal.written_onto(survey.original) or survey.rewrite(candidate, {})
    except Declined as declined:
        raise SweeperError(f"The draft of {proposal.id} cannot be made again: {declined}") from None
    before = {path: survey.original(path) for path in after}
    chosen = _pair_off(proposal.id, shown.check.verification.new_names, names)
    for made_up, name in chosen.items():
        after = rename(before, after, made_up, name)
    patch = survey.patch(candidate, after, NAMED if is_codemods else SUBMITTED)
    changes = {_bare(made_up): name for made_up, name in chosen.items()}
    _require_no_worse(shown, patch, changes)
    if shown.model == NAMED:
        # What is kept leads from the codemod's own names to the latest ones.
        earlier = dict(pair.split("=") for pair in proposal.written.names) if proposal.written else {}
        changes = {old: changes.pop(name, name) for old, name in earlier.items()} | changes
    pairs = [f"{old}={name}" for old, name in changes.items()] if is_codemods else None
    record_patch(
        db, run, proposal.id, proposal.finding.evidence_hash, patch, after, read=survey.original, names=pairs
    )
    return patch


def name_drafts_again(db: Database, run: int, survey: Survey) -> None:
    """Give tonight's drafts the names that were chosen for them, here or in the decisions file."""
    if not (chosen := names_to_give(db)):
        return
    for proposal in load_proposals(db, ids=chosen):
        sites = proposal.finding.candidate.sites
        # A proposal outlives a sweep that could not parse its file.
        if all(site.path in survey.project.modules for site in sites):
            try:
                name_draft(db, run, survey, proposal, chosen[proposal.id])
            except SweeperError:
                continue  # The draft then waits under its own name, which no approval covers.


def _pair_off(proposal_id: str, new_names: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Return the name that was given for each of a patch's new names."""
    if not new_names:
        raise BadName(f"The patch of {proposal_id} adds no name, so there is nothing to name.")
    # Parts of a new class go by its name.
    outermost = [name for name in new_names if name.rpartition(".")[0] not in new_names]
    chosen = {}
    for given in names:
        old, _, name = given.strip().rpartition("=")
        meant = [made_up for made_up in new_names if _bare(made_up) == old] if old else outermost
        if len(set(map(_bare, meant))) != 1:
            listed = ", ".join(dict.fromkeys(map(_bare, new_names)))
            raise BadName(f"The patch of {proposal_id} adds {listed}. Say which to rename, as OLD=NEW.")
        chosen[meant[0]] = name
    return chosen


def _require_no_worse(draft: Patch, renamed: Patch, changes: dict[str, str]) -> None:
    names = ", ".join(changes.values())
    if broken := renamed.check.violations:
        raise BadName(f"With {names}, the patch breaks rule {int(broken[0].rule)}: {broken[0].evidence}.")
    known = doubt_keys(draft.check)
    for old, name in changes.items():
        known |= {key.replace(old, name) for key in known}
    if doubts := new_doubts(renamed.check, known):
        raise BadName(f"With {names}, the verifier has a new doubt: {doubts[0].text} Choose another name.")


def _bare(made_up: str) -> str:
    return made_up.rpartition(":")[2].rpartition(".")[2]
