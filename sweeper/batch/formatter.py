"""The repository's formatter, confined to the lines that a patch changed."""

import ast
import shlex
import warnings
from collections.abc import Iterator

from sweeper.batch.checkout import ScratchClone
from sweeper.batch.shell import command_environment, run_shell
from sweeper.config.settings import Settings
from sweeper.errors import SweeperError
from sweeper.hunks import Hunk, apply_hunks, hunks_between, lines_of
from sweeper.records import ChangeSet


def format_changes(
    checkout: ScratchClone, settings: Settings, before: ChangeSet, after: ChangeSet
) -> ChangeSet:
    """Run the user's formatter, and return `after` with its fixes kept on changed lines only."""
    written = {path: content for path, content in after.items() if content is not None}
    if not written:  # Given no file, a formatter may take them all.
        return after
    checkout.write(written)
    files = shlex.join(f"./{path}" for path in written if path.endswith(".py"))
    command = f"{checkout.localise(settings.batch.format_command or '')} {files}"
    env = command_environment(settings.batch.pass_env)
    finished = run_shell(command, checkout.folder, env, settings.batch.test_timeout)
    if finished.code != 0:
        raise SweeperError(f"The formatter {finished}. Mend batch.format_command, or remove it.")
    formatted = {
        path: keep_on_changed_lines(before[path] or b"", content, (checkout.folder / path).read_bytes())
        for path, content in written.items()
    }
    return {**after, **formatted}


def keep_on_changed_lines(before: bytes, patched: bytes, formatted: bytes) -> bytes:
    """Take those of the formatter's changes that alter only what the patch wrote, or blank lines by it."""
    lines = lines_of(patched)
    if b"\r\n" in patched and b"\r\n" not in formatted:
        formatted = formatted.replace(b"\n", b"\r\n")
    # Seen backwards, the patch's hunks are ranges of the patched file.
    changed = hunks_between(patched, before)
    written = {index for hunk in changed for index in range(hunk.start, hunk.end)}

    def is_ours(hunk: Hunk) -> bool:
        code = {index for index in range(hunk.start, hunk.end) if lines[index].strip()}
        start, end = hunk.start, hunk.end
        while start and not lines[start - 1].strip():
            start -= 1
        while end < len(lines) and not lines[end].strip():
            end += 1
        return code <= written and any(start <= near.end and near.start <= end for near in changed)

    def pieces(hunk: Hunk) -> Iterator[Hunk]:
        if hunk.end - hunk.start == len(hunk.lines):
            yield from (Hunk(at, at + 1, (line,)) for at, line in enumerate(hunk.lines, hunk.start))
        else:
            yield hunk

    wanted = (piece for hunk in hunks_between(patched, formatted) for piece in pieces(hunk))
    result = apply_hunks(patched, filter(is_ours, wanted))
    # Half of a reformatted statement could mean something else.
    return result if result == patched or _same_program(result, patched) else patched


def _same_program(first: bytes, second: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(first)) == ast.dump(ast.parse(second))
    except (SyntaxError, ValueError, RecursionError):
        return False
