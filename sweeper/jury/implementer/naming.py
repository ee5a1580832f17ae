"""What the implementer is asked about a draft that lacks only good names."""

from importlib.resources import files

from pydantic import BaseModel

from sweeper.jury.client import Prompt, system, user
from sweeper.jury.docket import build_case
from sweeper.jury.replies import Quote, Sentence
from sweeper.jury.workspace import Workspace, abridged, one_line
from sweeper.masking import mask_file
from sweeper.records import Finding

_DIFF_LINES = 120
_DIFF_CHARACTERS = 5000
_REPLY_TOKENS = 250


class Renaming(BaseModel):
    old: str
    new: str


class Names(BaseModel):
    explanation: Sentence
    slip: Quote = ""
    names: list[Renaming]


def made_up_names(finding: Finding) -> list[str]:
    """Return the names that a codemod's draft adds, if it passes the rules and the verifier has no doubts."""
    patch = finding.patch
    if not patch or patch.model or not patch.check.passed or patch.check.verification.doubts:
        return []
    symbols = (name.rpartition(":")[2] for name in patch.check.verification.new_names)
    return list(dict.fromkeys(symbol.rpartition(".")[2] for symbol in symbols))


def naming_prompt(finding: Finding, workspace: Workspace, objection: str) -> Prompt[Names]:
    """Build the prompt that shows the lines which a draft adds, and asks for their names."""
    diff = mask_file("patch.diff", build_case(finding, workspace).diff)
    kept = [line for line in diff.split("\n") if line.strip(" +") and not line.startswith(("-", "@@"))]
    holders = dict.fromkeys(site.symbol for site in finding.candidate.sites)
    parts = [
        f"Made up: {', '.join(made_up_names(finding))}",
        f"For code from: {one_line(', '.join(holders))}",
        f"Reviewers objected: {one_line(objection, 600)}" if objection else "",
        abridged(kept, _DIFF_LINES, _DIFF_CHARACTERS),
    ]
    instructions = files(__package__).joinpath("naming.md").read_text(encoding="utf-8").strip()
    messages = [system(instructions), user("\n".join(filter(None, parts)))]
    return Prompt("implementer", messages, Names, _REPLY_TOKENS, finding.candidate.sites[0].path)
