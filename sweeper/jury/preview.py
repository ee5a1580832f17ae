"""What a review would send, to whom, and roughly at what cost. Nothing is sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sweeper.jury.client import BYTES_PER_TOKEN, Prompt, build_request, input_bytes
from sweeper.jury.queue import Queue
from sweeper.jury.roster import Member, Roster, seat_roster
from sweeper.jury.semantic import files_to_read, reading_prompt
from sweeper.jury.trial import first_calls
from sweeper.jury.workspace import Workspace
from sweeper.store.database import Database, cache_dir
from sweeper.survey import Survey

# The share of its output cap that a reply is taken to use.
_OUTPUT_SHARE = 0.4


@dataclass
class _Estimate:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    paths: set[str] = field(default_factory=set)


def preview(db: Database, survey: Survey) -> str:
    """A summary for the terminal. The text itself goes to a file, which the summary names."""
    settings = survey.settings
    roster, workspace = seat_roster(settings), Workspace.of(survey.snapshot)
    queue = Queue(db, survey, workspace)
    keys = [member.key for member in roster.members if member.key]
    estimates = {member.name: _Estimate() for member in roster.members}
    texts: dict[str, list[str]] = {}
    for member, prompt, paths in _calls(db, survey, roster, queue, workspace):
        request = build_request(member, prompt, settings.jury.timeout, keys)
        estimate = estimates[member.name]
        estimate.calls += 1
        estimate.input_tokens += int(input_bytes(request) / BYTES_PER_TOKEN)
        estimate.output_tokens += int(request.max_tokens * _OUTPUT_SHARE)
        estimate.paths |= paths
        # The judge is sent the jurors' dockets, and reports that do not exist yet.
        for message in request.messages[:1] if member is roster.judge else request.messages:
            texts.setdefault(message["content"], []).append(member.name)

    transcript = cache_dir(db.path) / "dry-run.txt"
    sections = (f"==== To {', '.join(dict.fromkeys(names))}\n{text}\n\n" for text, names in texts.items())
    transcript.write_text("".join(sections), encoding="utf-8")
    total = sum(each.input_tokens + each.output_tokens for each in estimates.values())
    share = "all" if total <= settings.budget.tokens else f"about {settings.budget.tokens / total:.0%}"
    return "\n".join(
        [
            f"Dry run: nothing was sent or saved. Proposals awaiting review: {len(queue.proposals):,}.",
            *(_describe(member, estimates[member.name], roster) for member in roster.members),
            f"About {total:,} tokens, before lookups and follow-ups."
            f" The budget of {settings.budget.tokens:,} covers {share} of that.",
            f"The text to be sent, with credentials masked, is in {transcript}",
            "Jurors may also look up any file that is neither excluded nor secret.",
        ]
    )


def _calls(
    db: Database, survey: Survey, roster: Roster, queue: Queue, workspace: Workspace
) -> Iterator[tuple[Member, Prompt[Any], set[str]]]:
    for docket in queue.dockets():
        paths = {site.path for proposal, _ in docket for site in proposal.finding.candidate.sites}
        for member, prompt in first_calls(roster, [case for _, case in docket], survey.settings):
            yield member, prompt, paths
    for index, path in enumerate(files_to_read(db, survey, workspace)):
        reader = roster.jurors[index % len(roster.jurors)]
        yield reader, reading_prompt(reader, path, workspace, survey.settings), {path}


def _describe(member: Member, estimate: _Estimate, roster: Roster) -> str:
    where = f"  {member.name} at {member.destination}"
    if member is roster.implementer:
        return f"{where}: the files of upheld proposals that have no patch"
    cost = member.cost(estimate.input_tokens, estimate.output_tokens)
    return (
        f"{where}: {estimate.calls:,} calls on {len(estimate.paths):,} files,"
        f" about {estimate.input_tokens:,} tokens in and {estimate.output_tokens:,} out, "
        + ("price unknown" if cost is None else f"${cost:,.2f}")
    )
