"""What becomes of a draft pull request as people approve its patches, or mark it ready."""

from collections.abc import Mapping, MutableMapping, Set

from sweeper.batch.existing_branches import ExistingBranch
from sweeper.batch.plan import Cleanup
from sweeper.batch.pulls import Pulls
from sweeper.batch.wording import patches_in
from sweeper.store.patches import patch_digest


def unchanged_since_marked_ready(pulls: Pulls, cleanups: Mapping[str, Cleanup]) -> set[str]:
    """Return the waiting proposals that may stay in a draft which a person has marked ready.

    That is no approval, but the person has seen these very patches, so they are kept up to date.
    """
    return {
        proposal_id
        for pull in pulls.open.values()
        if pulls.offers_drafts(pull) and not pull.is_draft
        for proposal_id, digest in patches_in(pull.body).items()
        if (cleanup := cleanups.get(proposal_id))
        and cleanup.waits_for
        and patch_digest(cleanup.patch) == digest
    }


def release_approved(
    pulls: Pulls,
    existing: MutableMapping[str, ExistingBranch],
    cleanups: Mapping[str, Cleanup],
    offered: Set[str],
) -> set[str]:
    """Take the approved patches out of each draft in which others still wait, and return their ids."""
    released = set()
    in_drafts = pulls.proposals_in_drafts()
    for name, branch in existing.items():
        staying = branch.ids & in_drafts & offered & cleanups.keys()
        approved = {proposal_id for proposal_id in staying if not cleanups[proposal_id].waits_for}
        if not branch.hold and approved != staying:
            existing[name] = ExistingBranch(branch.ids - approved, None)
            released |= approved
    return released
