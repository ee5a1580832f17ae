"""An analyzer's description and examples. `python -m sweeper.guides KIND` runs the examples as tests."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from sweeper.config.settings import Settings
from sweeper.engine import Engine, open_engine
from sweeper.errors import SweeperError
from sweeper.kinds import installed_analyzers
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.survey import Survey

Encoder = Callable[[str], bytes]


class GuideExample(msgspec.Struct, forbid_unknown_fields=True):
    why: str
    files: dict[str, str]
    settings: dict[str, Any] = {}
    sites: list[str] = []
    """Each as `path:symbol`."""
    after: dict[str, str] = {}
    """The exact text of each file that the patch creates or edits."""
    deleted: list[str] = []
    """The files that the patch deletes."""
    declined: str = ""
    """Part of the reason why there is no patch."""


class Guide(msgspec.Struct, forbid_unknown_fields=True):
    finds: str
    matters: str
    risk: str
    flag: list[GuideExample]
    ignore: list[GuideExample]


def read_guide(path: Path) -> Guide:
    return msgspec.toml.decode(path.read_bytes(), type=Guide)


def as_written(text: str) -> bytes:
    return text.encode()


def with_crlf_and_bom(text: str) -> bytes:
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def example_fault(
    kind: str, example: GuideExample, engine: Engine, encode: Encoder, *, must_flag: bool
) -> str:
    """Survey an example's files, and return how the result differs from it. Empty if it does not."""
    files = {path: encode(text) for path, text in example.files.items()}
    if any(path.startswith("app/") for path in files):
        files.setdefault("app/__init__.py", b"")
    settings = Settings.model_validate(example.settings)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "repo")
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        snapshot = take_snapshot(root, settings.paths)
        survey = Survey(snapshot, settings, engine, Path(scratch, "cache"), _NotesAreFaults())
        return _fault(survey, kind, example, encode, must_flag)


class _NotesAreFaults(Progress):
    def note(self, message: str) -> None:
        raise SweeperError(message)


def _fault(survey: Survey, kind: str, example: GuideExample, encode: Encoder, must_flag: bool) -> str:
    """Say how the analyzer's findings or patch differ from a guide's example, or return ""."""
    of_kind = [finding for finding in survey.analysis.findings if finding.candidate.kind == kind]
    findings = [finding for finding in of_kind if not finding.refutations]
    found = [{f"{site.path}:{site.symbol}" for site in finding.candidate.sites} for finding in findings]
    expected = [set(example.sites)] if must_flag else []
    if found != expected:
        refuted = [refutation.evidence for finding in of_kind for refutation in finding.refutations]
        return f"expected findings at {expected}, and got {found}" + (
            f"; refuted: {refuted}" if refuted else ""
        )
    if not must_flag:
        return ""
    (finding,) = findings
    if finding.patch is None:
        is_expected = example.declined and example.declined in finding.declined
        return "" if is_expected else f"there is no patch, as {finding.declined}"
    if example.declined:
        return f"expected no patch, and got:\n{finding.patch.diff}"
    if broken := finding.patch.check.violations:
        return f"the patch breaks rule {broken[0].rule}: {broken[0].evidence}"
    after: dict[str, bytes | None] = dict.fromkeys(example.deleted)
    for path, text in example.after.items():
        after[path] = encode(text) if path in example.files else as_written(text)
    if survey.rewrite(finding.candidate, {}) != after:
        return f"the patch is not the expected one:\n{finding.patch.diff}"
    return ""


def _faults(kind: str, guide: Guide, engine: Engine) -> Iterator[str]:
    for must_flag, examples in ((True, guide.flag), (False, guide.ignore)):
        for example in examples:
            for encode in (as_written, with_crlf_and_bom):
                if fault := example_fault(kind, example, engine, encode, must_flag=must_flag):
                    yield f"{example.why} ({encode.__name__.replace('_', ' ')}): {fault}"
                    break


def main() -> None:
    """Run the examples in one analyzer's guide, and exit with 1 if any fails."""
    parser = argparse.ArgumentParser("python -m sweeper.guides", description="Run a guide's examples.")
    parser.add_argument("kind")
    kind = parser.parse_args().kind
    try:
        analyzer = installed_analyzers().get(kind)
        if analyzer is None or analyzer.guide is None:
            raise SweeperError(f"no installed analyzer has the kind {kind!r} and a guide")
        guide = read_guide(analyzer.guide)
        with open_engine(None) as engine:
            faults = list(_faults(kind, guide, engine))
    except (SweeperError, OSError, msgspec.DecodeError) as error:
        sys.exit(f"error: {error}")
    total = len(guide.flag) + len(guide.ignore)
    print(*faults, f"{total - len(faults)} of {total} examples pass.", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
