"""What happened in one night's review: gathered as it goes, then stored and reported."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sweeper.jury.ledger import NoAnswer, OutOfBudget
from sweeper.jury.roster import Roster
from sweeper.jury.trial import CaseResult
from sweeper.store.database import Database, Row
from sweeper.store.jury import record_deferrals
from sweeper.store.patches import doubt_keys, patch_digest
from sweeper.store.proposals import Proposal

_VOTES_TO_JUDGE_BY = 20
_NEARLY_ALL = 0.95


@dataclass
class ReviewResults:
    decisions: list[tuple[Proposal, CaseResult]] = field(default_factory=list)
    deferred: dict[str, NoAnswer] = field(default_factory=dict)
    """Why each proposal was left, by its id."""

    def add(self, proposal: Proposal, decision: CaseResult) -> None:
        self.decisions.append((proposal, decision))
        if decision.failure:
            self.deferred[proposal.id] = decision.failure

    @property
    def tried(self) -> set[str]:
        return {*self.deferred, *(proposal.id for proposal, _ in self.decisions)}

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(decision.ruling.outcome for _, decision in self.decisions if decision.ruling)

    def save(self, db: Database, run: int, roster: Roster) -> None:
        """Store the opinions, the rulings, and why any proposal was put off."""
        jurors = {juror.name: juror for juror in roster.jurors}
        opinions: list[Row] = []
        rulings: list[Row] = []
        # The order in which calls happened to finish is no part of the record.
        for proposal, decision in sorted(self.decisions, key=lambda pair: pair[0].id):
            about = {
                "run_id": run,
                "proposal_id": proposal.id,
                "evidence_hash": proposal.finding.evidence_hash,
            }
            home = proposal.finding.candidate.sites[0].path
            patch = proposal.finding.patch if decision.case.diff else None
            about["patch_digest"] = patch_digest(patch) if patch else None
            for opinion in decision.opinions:
                seat = {"model": jurors[opinion.juror].model, "family": jurors[opinion.juror].family}
                vote = {name: value for name, value in vars(opinion).items() if name != "doubts"}
                vote |= {"path": home, "doubt_answers": list(opinion.doubts.texts)}
                opinions.append({**about, **seat, **vote})
            if decision.ruling:
                record: Row = {"trail": decision.trail, "saw_patch": bool(decision.case.diff)}
                if patch:
                    record["doubt_keys"] = sorted(doubt_keys(patch.check))
                    record |= decision.answers.columns()
                rulings.append({**about, **vars(decision.ruling), **record})
        db.insert("opinions", opinions)
        db.insert("rulings", rulings)
        deferrals = [
            {
                "proposal_id": proposal_id,
                "stage": failure.stage if isinstance(failure, OutOfBudget) else "jury",
                "reason": str(failure),
                "out_of_budget": isinstance(failure, OutOfBudget),
            }
            for proposal_id, failure in sorted(self.deferred.items())
        ]
        record_deferrals(db, run, deferrals)

    def notes(self) -> Iterator[str]:
        """Yield notes for the user on what was left unreviewed, and on unreliable jurors."""
        refusals = [reason for reason in self.deferred.values() if isinstance(reason, OutOfBudget)]
        for setting, count in Counter(refusal.setting for refusal in refusals).items():
            needed = min(refusal.needed for refusal in refusals if refusal.setting == setting)
            hint = (
                "They go first next time."
                if self.decisions
                else f"One review needs room for {needed:,} tokens."
            )
            yield f"{setting} ran out with {count:,} left unreviewed. {hint}"
        faults = Counter(
            str(reason) for reason in self.deferred.values() if not isinstance(reason, OutOfBudget)
        )
        for reason, count in faults.most_common(3):
            yield f"{count:,} left unreviewed: {reason}."
        yield from self._notes_on_jurors()

    def _notes_on_jurors(self) -> Iterator[str]:
        """Yield a warning for each juror that approves nearly everything or mostly casts void votes."""
        cases = {id(decision): decision for _, decision in self.decisions}
        opinions = [opinion for decision in cases.values() for opinion in decision.first]
        votes = Counter(opinion.juror for opinion in opinions)
        approvals = Counter(opinion.juror for opinion in opinions if opinion.meant == "approve")
        void = Counter(opinion.juror for opinion in opinions if opinion.is_void and not opinion.quotes)
        for juror, count in sorted(votes.items()):
            if count >= _VOTES_TO_JUDGE_BY and approvals[juror] >= _NEARLY_ALL * count:
                yield (
                    f"{juror} approved {approvals[juror]:,} of {count:,} proposals, and may be a rubber stamp"
                    " that adds nothing. Measure it with `sweeper calibrate`."
                )
            if 2 * void[juror] > count > 2:
                yield f"{void[juror]:,} of the {count:,} votes of {juror} were void for want of a real quote."
