"""A conversation in which a model may look things up before it answers.

Lookups are a field of the reply rather than native tool calls. That is one mechanism for every provider,
including those that cannot combine tools with a reply schema, and it costs fewer tokens.
"""

from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import BaseModel

from sweeper.jury.client import Admission, Client, Prompt, assistant, user
from sweeper.jury.roster import Member
from sweeper.jury.schema import hint
from sweeper.jury.workspace import Lookup, Workspace, one_line

_LOOKUPS_PER_TURN = 4


class Inquiry(BaseModel):
    lookups: Annotated[list[Lookup], hint(maxItems=_LOOKUPS_PER_TURN)] = []


Q = TypeVar("Q", bound=Inquiry)


async def consult(
    client: Client,
    member: Member,
    prompt: Prompt[Q],
    workspace: Workspace,
    turns: int = 2,
    admission: Admission | None = None,
    attachments: Mapping[str, str] | None = None,
) -> tuple[Q, str]:
    """The final reply, and all that its lookups showed. `attachments` can be read like files."""
    attached = Workspace(attachments or {})
    seen: dict[tuple[str, str], str] = {}
    reply = await client.ask(member, prompt, admission)
    for turns_left in reversed(range(turns)):
        results = []
        for lookup in reply.lookups[:_LOOKUPS_PER_TURN]:
            if (key := (lookup.tool, lookup.argument)) not in seen:
                seen[key] = (attached if lookup.argument.partition(":")[0] in attached else workspace).run(
                    lookup
                )
                results.append(f"## {lookup.tool} {one_line(lookup.argument)}\n{seen[key]}")
        if not results:
            break
        results.append("Reply again in full." + ("" if turns_left else " There are no more lookups."))
        prompt = prompt.then(assistant(reply.model_dump_json()), user("\n\n".join(results)))
        reply = await client.ask(member, prompt, admission)
    return reply, "\n".join(seen.values())
