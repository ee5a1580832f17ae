"""A conversation in which a model may look things up before it answers.

Lookups are a field of the reply rather than native tool calls. That is one mechanism for every provider,
including those that cannot combine tools with a reply schema, and it costs fewer tokens.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from pydantic import BaseModel

from sweeper.jury.client import Client, Prompt, Reservation, assistant, user
from sweeper.jury.roster import SeatedModel
from sweeper.jury.schema import hint
from sweeper.jury.workspace import Lookup, Workspace, one_line

_LOOKUPS_PER_TURN = 4


Lookups = Annotated[list[Lookup], hint(maxItems=_LOOKUPS_PER_TURN)]


class Inquiry(BaseModel):
    lookups: Lookups = []


Q = TypeVar("Q", bound=Inquiry)


@dataclass
class Research:
    """What one model has looked up."""

    workspace: Workspace
    attached: Workspace = field(default_factory=lambda: Workspace({}))
    """Texts that can be read like files."""
    _results: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def seen(self) -> str:
        return "\n".join(self._results.values())

    def run(self, lookups: Sequence[Lookup]) -> list[str]:
        """The results of those that are new."""
        results = []
        for lookup in lookups[:_LOOKUPS_PER_TURN]:
            if (key := (lookup.tool, lookup.argument)) not in self._results:
                is_attached = lookup.argument.partition(":")[0] in self.attached
                self._results[key] = (self.attached if is_attached else self.workspace).run(lookup)
                results.append(f"Lookup {lookup.tool} {one_line(lookup.argument)}\n{self._results[key]}")
        return results


async def consult(
    client: Client,
    member: SeatedModel,
    prompt: Prompt[Q],
    workspace: Workspace,
    turns: int,
    reservation: Reservation | None = None,
    narrowed: Callable[[Q], Prompt[Q]] | None = None,
) -> tuple[Q, str]:
    """The final reply, and all that its lookups showed.

    Each turn sends the conversation again, or else the prompt that `narrowed` makes of the last reply.
    """
    research = Research(workspace)
    reply = await client.ask(member, prompt, reservation)
    for turns_left in reversed(range(turns)):
        if not (results := research.run(reply.lookups)):
            break
        results.append("Reply again in full." + ("" if turns_left else " There are no more lookups."))
        earlier = narrowed(reply) if narrowed else prompt
        prompt = earlier.then(assistant(reply.model_dump_json()), user("\n\n".join(results)))
        reply = await client.ask(member, prompt, reservation)
    return reply, research.seen
