"""One run of `sweeper batch`: choose, check, commit, record and publish."""

import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sweeper.batch import refs, wording
from sweeper.batch.branch_checks import BranchChecks
from sweeper.batch.check_command import CheckCommand
from sweeper.batch.checkout import ScratchClone, scratch_folder
from sweeper.batch.choosing import (
    by_precedence,
    existing_groups,
    new_groups,
    within_cap,
    worth_a_pull_request,
)
from sweeper.batch.commits import CommitWriter
from sweeper.batch.drafts import release_approved, unchanged_since_marked_ready
from sweeper.batch.existing_branches import ExistingBranch, existing_branches
from sweeper.batch.forge.api import Refused
from sweeper.batch.forge.location import locate
from sweeper.batch.formatter import format_changes
from sweeper.batch.grouping import owners
from sweeper.batch.holds import Holds
from sweeper.batch.layout import Builder
from sweeper.batch.plan import Batch, BatchOutcome, Branch, Cleanup, CommandResults, Group
from sweeper.batch.pulls import Pulls
from sweeper.batch.recording import record_outcome
from sweeper.batch.remote import Remote
from sweeper.batch.reuse import can_stay
from sweeper.batch.selection import NOT_FOUND, awaits_a_yes, refresh
from sweeper.batch.signing import git_signs_commits, is_signed, sign_branch
from sweeper.batch.suite import Suite
from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.repo.git import head_commit
from sweeper.repo.owners import read_owners
from sweeper.repo.root import find_root
from sweeper.store.batches import load_reviews, pull_states
from sweeper.store.database import Database, cache_dir, open_writer
from sweeper.store.merges import record_merges
from sweeper.store.proposals import STATUSES, Proposal, load_proposals
from sweeper.store.runs import finish_run, start_run
from sweeper.survey import Survey


@dataclass(frozen=True, kw_only=True)
class Options:
    everything: bool = False
    """Lift the cap on the number of branches, and let small ones stand alone."""
    open_prs: bool = False
    dry_run: bool = False
    export: Path | None = None


def make_batches(
    path: Path, db_path: Path, settings: Settings, options: Options, progress: Progress
) -> BatchOutcome:
    """Run `sweeper batch`: build branches of ready patches, then export, save or publish them."""
    root = find_root(path)
    head = head_commit(root)
    if head is None:
        raise SweeperError(f"Branches need a git repository with a commit. Commit the code in {root} first.")
    if not os.access(root / ".git", os.W_OK):
        raise SweeperError(
            f"{root} is read-only, so it can take no commits. Run this in a clone of your own."
        )
    if not db_path.exists():
        raise SweeperError(
            f"There is no database at {db_path}. Run `sweeper sweep` first, or name one with --db."
        )
    location = locate(root, settings.forge) if options.open_prs and not options.dry_run else None
    with ExitStack() as stack:
        db = stack.enter_context(open_writer(db_path, root, dry_run=options.dry_run))
        number = start_run(db, "batch")
        pulls = None
        if location:
            forge = stack.enter_context(location.connect(progress))
            with progress.stage("Reading pull requests"):
                pulls = Pulls(forge, Remote(root, head, settings.forge, location), db, number, progress)
        checkout = ScratchClone(root, head, stack.enter_context(scratch_folder()))
        run = _BatchRun(db, number, checkout, pulls, settings, options, progress)
        proposals = run.proposals_within(path.resolve())
        if proposals or (pulls and pulls.open):
            engine = stack.enter_context(open_engine(None))
            run.build(
                Survey(checkout.snapshot(settings.paths), settings, engine, cache_dir(db.path), progress),
                proposals,
            )
        if options.export:
            refs.export_patches(root, head, run.tips, options.export)
        if not options.dry_run:
            run.save()
            if pulls:
                run.publish(pulls)
        finish_run(db, number)
    return run.outcome


class _BatchRun:
    def __init__(
        self,
        db: Database,
        number: int,
        checkout: ScratchClone,
        pulls: Pulls | None,
        settings: Settings,
        options: Options,
        progress: Progress,
    ) -> None:
        self._db = db
        self._number = number
        self._checkout = checkout
        self._root, self._head = checkout.root, checkout.head
        self._pulls = pulls
        self._settings = settings
        self._options = options
        self._progress = progress
        self._owners_of = read_owners(self._root)
        self._local = refs.local_branches(self._root)
        self._existing = existing_branches(self._root, self._head, self._local, db, pulls)
        self._on_branches = {proposal_id for branch in self._existing.values() for proposal_id in branch.ids}
        self._proposals = load_proposals(db, STATUSES if self._on_branches else ("ready", "open"))
        self._cleanups: dict[str, Cleanup] = {}
        held = {name: branch.hold for name, branch in self._existing.items() if branch.hold}
        self.outcome = BatchOutcome(held=held, ended=pulls.ended if pulls else {})

    @property
    def tips(self) -> dict[str, str]:
        return {batch.name: batch.tip for batch in self.outcome.batches}

    def proposals_within(self, scope: Path) -> list[Proposal]:
        """Return the proposals in a scope that can go on a new branch, and all on existing branches."""
        return [
            proposal
            for proposal in self._proposals
            if proposal.id in self._on_branches
            or (
                (
                    proposal.status == "ready"
                    or (self._settings.batch.drafts and proposal.status == "open" and awaits_a_yes(proposal))
                )
                and any(
                    (self._root / site.path).is_relative_to(scope)
                    for site in proposal.finding.candidate.sites
                )
            )
        ]

    def build(self, survey: Survey, proposals: list[Proposal]) -> None:
        """Group, check, test and commit the patches on offer into `outcome`. No branch moves yet."""
        writer = CommitWriter(survey.snapshot, self._head)
        drafts = self._drafts_among(proposals)
        self._cleanups, stale = refresh(self._db, survey, writer, proposals, drafts)
        absent = [omission.id for omission in stale if omission.detail == NOT_FOUND]
        merged = record_merges(self._db, self._number, self._root, absent)
        self.outcome.merged = sorted(set(merged.values()))
        offered = drafts | {
            proposal.id
            for proposal in proposals
            if proposal.shippable and proposal.status in ("ready", "in_pr")
        }
        if self._pulls:
            offered |= unchanged_since_marked_ready(self._pulls, self._cleanups)
        self._review_holds(Holds(self._db, survey, proposals, self._cleanups), offered)
        if self._pulls:
            self._on_branches -= release_approved(self._pulls, self._existing, self._cleanups, offered)
        groups = self._choose(offered)
        caps = self._settings.batch
        if self._options.dry_run:
            caps = caps.model_copy(
                update={"format_command": None, "check_commands": (), "test_command": None}
            )
        polish = partial(format_changes, self._checkout, self._settings) if caps.format_command else None
        commands = [CheckCommand(line, self._checkout, caps, self._progress) for line in caps.check_commands]
        suite = None
        if caps.test_command:
            suite = Suite(caps.test_command, self._checkout, survey.snapshot, self._settings, self._progress)
        checks = BranchChecks(
            survey, Builder(survey, groups, polish, self._checkout.scratch), commands, suite
        )
        with self._progress.stage("Building branches"):
            layout, dropped = checks.drop_failing(by_precedence(groups))
        held = {
            proposal_id for branch in self._existing.values() if branch.hold for proposal_id in branch.ids
        }
        reported = offered - held - merged.keys()
        self.outcome.omissions += [omission for omission in stale + dropped if omission.id in reported]
        if branches := [branch for branch in layout.branches if not branch.group.held]:
            self.outcome.results = self._results(branches, commands, suite)
            self.outcome.batches = self._commit(branches, checks, writer, suite)

    def _drafts_among(self, proposals: list[Proposal]) -> set[str]:
        """Return the proposals that await a yes, and are in one of our drafts or may go into a new one."""
        in_drafts = self._pulls.proposals_in_drafts() if self._pulls else set()
        return {
            proposal.id
            for proposal in proposals
            if awaits_a_yes(proposal) and (proposal.id in in_drafts or proposal.id not in self._on_branches)
        }

    def _results(
        self, branches: list[Branch], commands: list[CheckCommand], suite: Suite | None
    ) -> CommandResults:
        """Return what the repository's commands showed of all the branches, which have passed them."""
        results = CommandResults(
            checks=tuple((command.command, command.summary()) for command in commands),
            format_command=self._settings.batch.format_command,
        )
        if not suite:
            return results
        loaded = frozenset(suite.loaded([branch.edits.keys() for branch in branches]))
        tests = suite.summary({path for branch in branches for path in branch.edits}, loaded)
        return replace(results, test_command=self._settings.batch.test_command, tests=tests, loaded=loaded)

    def _review_holds(self, holds: Holds, shippable: set[str]) -> None:
        """Now that HEAD is surveyed, hold the pull requests that must wait, and warn of stale held ones."""
        for name, branch in self._existing.items():
            if branch.hold:
                if stale := sorted(branch.ids - self._cleanups.keys()):
                    self.outcome.held[name] += f"; look again at {', '.join(stale)}, now out of date"
            elif self._pulls:
                blocked = branch.ids - (shippable & self._cleanups.keys())
                paths = refs.paths_on(self._root, self._head, self._pulls.remote.tips[name])
                if hold := holds.reason_to_wait(blocked, paths):
                    self.outcome.held[name] = hold
                    self._existing[name] = ExistingBranch(branch.ids, hold)

    def _choose(self, shippable: set[str]) -> list[Group]:
        """Return the groups to build: those of existing branches, then new ones within the caps."""
        caps = self._settings.batch
        groups = existing_groups(self._existing, self._cleanups, shippable)
        busy = {
            path: f"is changed by {group.name}, which {self._existing[group.name].hold}"
            for group in groups
            if group.held and group.name
            for cleanup in group.cleanups
            for path in cleanup.patch.paths
        }
        everything = self._options.everything
        room = {False: caps.max_branches, True: min(caps.max_branches, caps.max_open_drafts)}
        if self._pulls:
            busy |= dict.fromkeys(
                self._pulls.remote.changed_since_head, "has changed on the forge since HEAD"
            )
            staying = {*self.outcome.held, *(group.name for group in groups if group.name)}
            room = {draft: min(room[draft], self._room(self._pulls, staying, draft=draft)) for draft in room}
        unplaced = [cleanup for cleanup in self._cleanups.values() if cleanup.id not in self._on_branches]
        new, waiting = new_groups(unplaced, busy, self._owners_of, caps, join_small=not everything)
        self.outcome.omissions += waiting
        if everything:
            return groups + new
        if self._options.open_prs:
            new, waiting = worth_a_pull_request(new, self._proposals, self._owners_of, caps)
            self.outcome.omissions += waiting
        for draft, limit in room.items():
            chosen, waiting = within_cap([group for group in new if group.is_draft == draft], limit)
            groups += chosen
            self.outcome.omissions += waiting
        return groups

    def _room(self, pulls: Pulls, staying: Collection[str], *, draft: bool) -> int:
        """How many more drafts, or other pull requests, may be opened beside those that stay."""
        caps = self._settings.batch
        taken = sum(
            pulls.offers_drafts(pull) == draft for name, pull in pulls.open.items() if name in staying
        )
        return max(0, (caps.max_open_drafts if draft else caps.max_open_prs) - taken)

    def _commit(
        self, branches: list[Branch], checks: BranchChecks, writer: CommitWriter, suite: Suite | None
    ) -> list[Batch]:
        """Name each branch and return its `Batch`. Commits are written unless nothing will use them."""
        remote = self._pulls.remote.tips if self._pulls else {}
        ours = {name: tip for name, tip in remote.items() if refs.is_ours(self._root, tip)}
        # A finished pull request keeps its branch's name, so that it can be reopened.
        taken = {
            *self._existing,
            *(remote.keys() - ours),
            *(state.branch for state in pull_states(self._db).values()),
        }
        tips = [""] * len(branches)
        if self._options.export or not self._options.dry_run:
            messages = [
                [(wording.commit_message(cleanup), edits) for cleanup, edits in b.commits] for b in branches
            ]
            tips = writer.write(messages, sign_off=self._settings.batch.sign_off)
        batches = []
        for branch, tip in zip(branches, tips, strict=True):
            cleanups = branch.cleanups
            name = branch.group.name or wording.branch_name(cleanups, taken)
            taken.add(name)
            if tip:
                tip = self._final_tip(name, tip, ours.get(name))
            check = checks.check(cleanups, branch.edits)
            results = self.outcome.results
            if suite:
                results = replace(results, tests=suite.summary(branch.edits, results.loaded))
            title, owned_by = wording.title(cleanups), owners(cleanups, self._owners_of)
            batches.append(Batch(name, tip, title, owned_by, cleanups, check, results))
        return batches

    def _final_tip(self, name: str, built: str, on_forge: str | None) -> str:
        """Return an earlier tip that does the same work, which keeps its reviews and CI results, or else
        `built`.
        """
        root, head = self._root, self._head
        earlier = [
            tip
            for tip in (on_forge, self._local[name].tip if name in self._local else None)
            if tip and refs.same_work(root, head, tip, built)
        ]
        has_pull = self._pulls and name in self._pulls.open
        if has_pull and on_forge and can_stay(root, head, on_forge, built, self._checkout.scratch):
            earlier.insert(0, on_forge)
        wanted = self._settings.batch.sign
        if self._options.dry_run or not (git_signs_commits(root) if wanted is None else wanted):
            return next(iter(earlier), built)
        return next((tip for tip in earlier if is_signed(root, tip)), None) or sign_branch(root, head, built)

    def save(self) -> None:
        """Record the outcome, then move or remove the local branches that are not held."""
        outcome = self.outcome
        record_outcome(self._db, self._number, self._head, outcome, self._cleanups)
        # Someone may have checked out or committed to a branch while the tests ran.
        now = refs.local_branches(self._root)
        outcome.held |= {name: branch.hold for name, branch in now.items() if branch.hold}
        outcome.batches = [batch for batch in outcome.batches if batch.name not in outcome.held]
        outcome.removed = sorted(now.keys() - self.tips.keys() - outcome.held.keys())
        refs.move_branches(self._root, now, self.tips, outcome.removed)

    def publish(self, pulls: Pulls) -> None:
        """Withdraw outdated pull requests, then open or update one for each batch, up to the cap."""
        outcome = self.outcome
        # If the forge fails halfway, what the tests showed is kept, and the next run reads the rest from it.
        self._db.publish()
        for name, pull in list(pulls.open.items()):
            if name not in self.tips and name not in outcome.held:
                with self._noting_refusal(name):
                    pulls.withdraw(pull)
                    outcome.pull_requests[name] = ("withdrawn", pull.url)
                    pulls.remote.push(name, None)
        reviews = load_reviews(self._db, self._cleanups)
        for batch in outcome.batches:
            if batch.name in pulls.open or self._room(pulls, pulls.open, draft=batch.is_draft):
                own = {cleanup.id: reviews[cleanup.id] for cleanup in batch.cleanups}
                text = wording.description(batch.cleanups, own, batch.owners, batch.check, batch.results)
                with self._noting_refusal(batch.name):
                    outcome.pull_requests[batch.name] = pulls.publish(
                        batch.name, batch.tip, list(own), batch.title, text, draft=batch.is_draft
                    )

    @contextmanager
    def _noting_refusal(self, branch: str) -> Iterator[None]:
        """Record a forge's refusal of one branch, such as one in a merge queue, and go on with the others."""
        try:
            yield
        except Refused as refusal:
            self.outcome.refused[branch] = str(refusal)
