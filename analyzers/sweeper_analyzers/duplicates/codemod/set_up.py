"""What tests may share. A test keeps the call that it tests and its assertions, and gives up only set-up."""

from collections.abc import Sequence

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.runs import Run, every_statement
from sweeper_analyzers.duplicates.fix_spec import Destination
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.scan.model import Access
from sweeper_analyzers.scan.tokens import asserts


def set_up_span(runs: Sequence[Run]) -> tuple[int, int]:
    """Return the start and end of the statements that may leave all the runs, or raise Declined."""
    start = 1 if runs[0].part(0, 1).context_uses & ContextUse.CLASS else 0
    end = min(map(_set_up_length, runs))
    if start >= end:
        raise Declined("a test keeps its assertions and the call that they check, and little else is shared")
    return start, end


def _set_up_length(run: Run) -> int:
    """Return how many of a run's statements come before the one whose effect its test first asserts."""
    if not run.definition.name.startswith("test"):
        return len(run.statements)
    act = None
    for statement in every_statement(run.function.body):
        own_end = statement.suites[0][0].first_token if statement.suites else statement.end_token
        if asserts(run.walk.tokens[statement.first_token : own_end]):
            act = act or statement
            break
        act = statement
        if _calls_subject(run, run.walk.tokens[statement.first_token : own_end]):
            break
    return sum(act is not None and statement.end_token <= act.first_token for statement in run.statements)


def _calls_subject(run: Run, tokens: list[str]) -> bool:
    """Whether a statement calls the function that its test is named after."""
    subject = run.definition.name.removeprefix("test").lstrip("_") + "_"
    names = (token.strip("._") for token in tokens)
    return "<Call" in tokens and any("_" in name and subject.startswith(f"{name}_") for name in names)


def check_attributes(run: Run, destination: Destination) -> None:
    """Raise Declined if a helper on a base class would read an attribute that only a subclass sets."""
    if destination.attributes is None:
        return
    uses = [use for use in run.occurrences if use.node.value in ("self", "cls") and use.attributes]
    own = {
        use.attributes[0] for use in uses if use.access == Access.STORE_ATTRIBUTE and len(use.attributes) == 1
    }
    # What is called, and is not known, comes from the test framework.
    read = {use.attributes[0] for use in uses if not (use.starts_callee and len(use.attributes) == 1)}
    if missing := read.difference(own, destination.attributes):
        raise Declined(f"{destination.holder} has no {min(missing)} for a helper of its own to use")
