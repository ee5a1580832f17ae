"""Our pull requests. Each names its proposals in its body, so the forge outlives a lost database."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from sweeper.batch.forge.api import Refused
from sweeper.batch.forge.dialects import MARKER, Forge, PullRequest
from sweeper.batch.refs import PREFIX
from sweeper.batch.remote import Remote
from sweeper.batch.wording import DRAFT_PREFIX, patches_in
from sweeper.progress import Progress
from sweeper.store import batches
from sweeper.store.batches import PullState
from sweeper.store.database import Database

_SECTION = re.compile(
    rf"{MARKER} (?P<word>proposals|drafts|withdrawn):(?P<ids>[\w ]*)-->.*?<!-- sweeper end -->", re.S
)
_RECENT = 100
"""How many pull requests the first reading lists before it turns to the forge's search."""
_WITHDRAWN = (
    "Sweeper closed this, because none of its changes can ship as the code now stands."
    " Any that can later will come in a new pull request."
)


class Pulls:
    """Reads the forge when made, and records in the database all that it reads or does."""

    def __init__(self, forge: Forge, remote: Remote, db: Database, run: int, progress: Progress) -> None:
        self.remote = remote
        self._forge = forge
        self._db = db
        self._run = run
        self._progress = progress
        self._known: dict[int, list[PullState]] = defaultdict(list)
        for state in batches.pull_states(db).values():
            self._known[state.number].append(state)
        seen = [pull for pull in self._read() if pull.branch.startswith(PREFIX) and not pull.from_fork]
        self._record(*seen)
        self.open = {pull.branch: pull for pull in seen if pull.state == "open"}
        self.ended: dict[str, str] = {
            pull.url: pull.state
            for pull in seen
            if pull.state != "open" and any(state.state == "open" for state in self._known[pull.number])
        }
        """By address, those that were open at the last reading, and are now merged or closed."""

    def proposals_of(self, pull: PullRequest) -> list[str]:
        if section := _SECTION.search(pull.body):
            return section["ids"].split()
        return [state.proposal_id for state in self._known[pull.number] if state.state != "withdrawn"]

    def offers_drafts(self, pull: PullRequest) -> bool:
        """Whether Sweeper opened it for patches that await a yes, even if a person has marked it ready."""
        section = _SECTION.search(pull.body)
        if section:
            return section["word"] == "drafts"
        return pull.is_draft and pull.branch.startswith(DRAFT_PREFIX)

    def proposals_in_drafts(self) -> set[str]:
        """Return the proposals of Sweeper's drafts that nobody has marked ready."""
        drafts = (pull for pull in self.open.values() if pull.is_draft and self.offers_drafts(pull))
        return {proposal_id for pull in drafts for proposal_id in self.proposals_of(pull)}

    def publish(
        self, branch: str, tip: str, ids: Sequence[str], title: str, text: str, *, draft: bool
    ) -> tuple[str, str]:
        """Push the branch, and open or update its pull request. Returns what happened, and the address."""
        moved = self.remote.tips.get(branch) != tip
        if moved:
            self.remote.push(branch, tip)
        pull = self.open.get(branch)
        word = "drafts" if draft else "proposals"
        if pull is None:
            pull = self._forge.create(
                branch, self.remote.base, title, _body("", word, ids, text), draft=draft
            )
            done = "opened as a draft" if pull.is_draft else "opened"
        else:
            # Any other draft is one by a person's choice.
            is_approved = pull.is_draft and self.offers_drafts(pull) and not draft
            if is_approved:
                pull = self._forge.mark_ready(pull)
            body = _body(pull.body, word, ids, text)
            # A person's title stays for as long as the content does.
            is_same = set(ids) == set(self.proposals_of(pull))
            title = pull.title if is_same else self._forge.titled(title, draft=pull.is_draft)
            edited = body.split() != pull.body.split()
            if edited:
                pull = self._forge.edit(pull.number, title, body)
            done = "marked ready" if is_approved else "updated" if moved or edited else "unchanged"
        self.open[branch] = pull
        self._record(pull)
        return done, pull.url

    def withdraw(self, pull: PullRequest) -> None:
        body = _body(pull.body, "withdrawn", self.proposals_of(pull), _WITHDRAWN)
        self._record(self._forge.edit(pull.number, pull.title, body, close=True))
        del self.open[pull.branch]

    def _read(self) -> list[PullRequest]:
        """Read the pull requests that are open, and those that have ended since the last reading."""
        since = batches.forge_read_until(self._db, self._forge.url)
        listing = self._forge.pulls(only_open=False)
        if since:
            found = list(takewhile(lambda pull: pull.updated >= since, listing))
        else:
            found = list(islice(listing, _RECENT))
        if found:
            batches.record_forge_read(self._db, self._run, self._forge.url, found[0].updated)
        if not since:
            if len(found) < _RECENT:
                return found
            found += self._older(listing)
        pulls = {pull.number: pull for pull in [*found, *self._forge.pulls(only_open=True)]}
        for number, states in self._known.items():
            if number not in pulls and any(state.state == "open" for state in states):
                with suppress(Refused):  # It was deleted.
                    pulls[number] = self._forge.pull(number)
        return list(pulls.values())

    def _older(self, rest_of_listing: Iterator[PullRequest]) -> list[PullRequest]:
        """Find the pull requests that people turned down before this database was made."""
        try:
            return list(self._forge.search_closed())
        except Refused as refusal:
            self._progress.note(f"Reading every pull request once, as the search failed. {refusal}")
            return list(rest_of_listing)

    def _record(self, *pulls: PullRequest) -> None:
        batches.record_pull_states(
            self._db, self._run, (state for pull in pulls for state in self._states(pull))
        )

    def _states(self, pull: PullRequest) -> Iterator[PullState]:
        """Yield the state of each proposal in a pull request. Those that left it are withdrawn."""
        section = _SECTION.search(pull.body)
        by_us = pull.state == "closed" and section and section["word"] == "withdrawn"
        ids = self.proposals_of(pull)
        outcome = "withdrawn" if by_us else pull.state
        # A person may have deleted our section of the body.
        digests = {state.proposal_id: state.patch_digest for state in self._known[pull.number]}
        digests |= patches_in(pull.body)
        for proposal_id in ids:
            yield PullState(
                proposal_id, pull.branch, pull.number, pull.url, outcome, digests.get(proposal_id)
            )
        for state in self._known[pull.number]:
            if state.proposal_id not in ids:
                yield state._replace(state="withdrawn")


def _body(old: str, word: str, ids: Sequence[str], text: str) -> str:
    """Replace our section of a body, and keep what people wrote around it."""
    section = f"{MARKER} {word}: {' '.join(ids)} -->\n\n{text}\n\n<!-- sweeper end -->"
    body, replaced = _SECTION.subn(lambda _: section, old, count=1)
    return body if replaced else f"{old}\n\n{section}".strip()
