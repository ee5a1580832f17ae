"""Reading the lines that git's diffs change, wherever in their files they stand."""

from collections.abc import Iterator

BARE_DIFF = ("-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-prefix")
"""The options with which git prints a diff that `changed_lines` can read."""


def changed_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Yield each added or removed line, with its sign, after its path. A deleted file's path says so."""
    path, in_header = "", False
    for line in diff.split("\n"):
        if line.startswith(("diff --git ", "@@ ")):
            in_header = line.startswith("diff")
        elif in_header and line.startswith(("--- ", "+++ ")):
            path = f"{path} (deleted)" if line == "+++ /dev/null" else line[4:].rstrip("\t")
        elif not in_header and line.startswith(("+", "-")):
            yield path, line
