"""What a command would send, to whom, and roughly at what cost. Nothing is sent."""

from collections import defaultdict
from itertools import cycle
from pathlib import Path

from sweeper.config.settings import Settings
from sweeper.jury.client import Calls, build_request
from sweeper.jury.pricing import BYTES_PER_TOKEN, OUTPUT_SHARE, input_bytes
from sweeper.jury.provider import Request
from sweeper.jury.queue import Queue, by_claim
from sweeper.jury.roster import Roster, seat_roster
from sweeper.jury.semantic import files_to_read, reading_prompt
from sweeper.jury.trial import first_calls
from sweeper.jury.workspace import Workspace
from sweeper.store.database import Database, cache_dir
from sweeper.survey import Survey


def preview(db: Database, survey: Survey) -> str:
    """Describe what a sweep would send to models."""
    roster, workspace = seat_roster(survey.settings), Workspace.of(survey.snapshot)
    queue = Queue(db, survey, workspace)

    settings, calls = survey.settings, Calls()
    for docket in queue.dockets(roster):
        calls += first_calls(roster, [case for _, case in by_claim(docket)], settings)
    for juror, path in zip(cycle(roster.jurors), files_to_read(db, survey, workspace)):
        calls.append((juror, reading_prompt(juror, path, workspace, settings)))
    lines = [describe(f"Proposals awaiting review: {len(queue.proposals):,}.", calls, settings, db.path)]
    if writer := roster.implementer:
        lines.append(
            f"{writer.name} at {writer.destination} gets the files of upheld proposals with no patch."
        )
    return "\n".join(lines)


def describe(subject: str, calls: Calls, settings: Settings, db: Path) -> str:
    """Return a summary for the terminal. The text itself goes to a file, which the summary names."""
    roster = seat_roster(settings)
    requests = _requests(calls, roster, settings)
    readers: defaultdict[str, dict[str, None]] = defaultdict(dict)
    lines, total = [f"Dry run: nothing was sent or saved. {subject}"], 0
    for member in (member for member in roster.members if member.name in requests):
        own = requests[member.name]
        sent = int(sum(map(input_bytes, own)) / BYTES_PER_TOKEN)
        received = int(sum(request.max_tokens for request in own) * OUTPUT_SHARE)
        cost = member.cost(sent, received)
        lines.append(
            f"  {member.name} at {member.destination}: {len(own):,} calls, about {sent:,} tokens in"
            f" and {received:,} out, {'price unknown' if cost is None else f'${cost:,.2f}'}"
        )
        total += sent + received
        for message in (message for request in own for message in request.messages):
            readers[message["content"]][member.name] = None

    transcript = cache_dir(db) / "dry-run.txt"
    sections = (f"==== To {', '.join(names)}\n{text}\n\n" for text, names in readers.items())
    transcript.write_text("".join(sections), encoding="utf-8")
    share = "all" if total <= settings.budget.tokens else f"about {settings.budget.tokens / total:.0%}"
    return "\n".join(
        [
            *lines,
            f"About {total:,} tokens, before lookups and follow-ups."
            f" The budget of {settings.budget.tokens:,} covers {share} of that.",
            f"The text to be sent, with credentials masked and dots for replies, is in {transcript}",
            "Jurors may also look up any file that is neither excluded nor secret.",
        ]
    )


def _requests(calls: Calls, roster: Roster, settings: Settings) -> dict[str, list[Request]]:
    keys = [member.key for member in roster.members if member.key]
    requests = defaultdict(list)
    for member, prompt in calls:
        requests[member.name].append(build_request(member, prompt, settings.jury.timeout, keys))
    return requests
