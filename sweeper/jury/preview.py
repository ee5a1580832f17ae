"""What a command would send, to whom, and roughly at what cost. Nothing is sent."""

from collections import defaultdict
from pathlib import Path

from sweeper.config.settings import Settings
from sweeper.jury.client import Calls, build_request
from sweeper.jury.packing import packed_for
from sweeper.jury.pricing import BYTES_PER_TOKEN, OUTPUT_SHARE, input_bytes
from sweeper.jury.provider import Request
from sweeper.jury.queue import Queue, by_claim
from sweeper.jury.reading.schedule import Schedule
from sweeper.jury.roster import Roster, seat_roster
from sweeper.jury.trial import first_calls
from sweeper.jury.workspace import Workspace
from sweeper.store.database import Database, cache_dir
from sweeper.survey import Survey


def preview(db: Database, survey: Survey) -> str:
    """Describe what a sweep would send to models."""
    roster, workspace = seat_roster(survey.settings), Workspace.of(survey.snapshot)
    queue = Queue(db, survey, workspace)

    settings, calls = survey.settings, Calls()
    schedule = Schedule(db, survey, roster, workspace)
    # Only what the share is likely to fund, or the whole repository would be listed as about to leave.
    room = settings.budget.shares.explore * settings.budget.tokens
    room = min(room, settings.budget.stages.get("explore", room))
    for reading in schedule.readings():
        room -= len(reading.readers) * len(reading.text) / BYTES_PER_TOKEN
        if room < 0:
            break
        calls += reading.calls(settings)
    for docket in queue.dockets(roster):
        cases = [entry.case for entry in by_claim(docket)]
        for member, _ in first_calls(roster, cases, settings):
            for part in packed_for(member, cases):
                calls += [call for call in first_calls(roster, part, settings) if call[0] is member]
    files = len({part.path for part in schedule.due})
    subject = f"Proposals awaiting review: {len(queue.proposals):,}. Files due for a reading: {files:,}."
    lines = [describe(subject, calls, settings, db.path)]
    if writer := roster.implementer:
        lines.append(
            f"{writer.name} at {writer.destination} gets drafts to name, and upheld proposals to patch."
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
