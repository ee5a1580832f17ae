"""Rewrites the reference in docs/analyzers.md from each analyzer's guide."""

from collections.abc import Iterator
from difflib import ndiff
from pathlib import Path

from sweeper.guides import GuideExample, read_guide
from sweeper_analyzers.registry import BUILT_IN

PAGE = Path(__file__).parent.parent / "docs" / "analyzers.md"
MARKER = "<!-- The rest is written by scripts/analyzer_reference.py. -->\n"


def fresh_page() -> str:
    prose = PAGE.read_text("utf-8").partition(MARKER)[0]
    return prose + MARKER + "".join(f"{line}\n" for line in _reference())


def _reference() -> Iterator[str]:
    for kind, path in ((analyzer.kind, analyzer.guide) for analyzer in BUILT_IN if analyzer.guide):
        guide = read_guide(path)
        yield from (
            "",
            f"## {kind}",
            "",
            guide.finds.strip(),
            "",
            f"**Why it matters.** {guide.matters.strip()}",
        )
        yield from ("", f"**Where the fix is risky.** {guide.risk.strip()}", "", guide.flag[0].why, "")
        yield from _diff(guide.flag[0])
        for heading, examples in (("Also found:", guide.flag[1:]), ("Left alone:", guide.ignore)):
            if examples:
                yield from ("", heading, "")
                yield from (
                    f"- {example.why}{' (No patch.)' if example.declined else ''}" for example in examples
                )


def _diff(example: GuideExample) -> Iterator[str]:
    yield "```diff"
    for path, after in (dict.fromkeys(example.deleted, "") | example.after).items():
        yield f" # {path}{' is deleted' if path in example.deleted else ''}"
        lines = ndiff(example.files[path].splitlines(), after.splitlines())
        yield from ((line[0] + line[2:]).rstrip() for line in lines if line[0] != "?")
    yield "```"


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), "utf-8")
