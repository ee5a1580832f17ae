"""Everything that code alone can say about a snapshot: scan, link, gate, rewrite and diff check."""

import gc
import inspect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sweeper import work
from sweeper.config.settings import Settings
from sweeper.engine import Crashed, Engine
from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.records import Analysis, DiffCheck, Finding, Patch, Refutation
from sweeper.repo.snapshot import Snapshot, digest_of
from sweeper.rules.catalogue import Rule
from sweeper.rules.changes import Inspection
from sweeper.rules.diff_check import check_diff, promised_paths
from sweeper.rules.gate import Gate
from sweeper.survey.results import Cache
from sweeper.survey.runner import Runner, Task
from sweeper.survey.scanning import Scan, library_folders
from sweeper_analyzers.analyzer import Analyzer
from sweeper_analyzers.candidates import Candidate, Declined, Kind, Site
from sweeper_analyzers.link.project import Options, Project
from sweeper_analyzers.registry import BUILT_IN, PluginError, analyzers

_MOST_PATCHES = 30


class Survey:
    def __init__(
        self, snapshot: Snapshot, settings: Settings, engine: Engine, cache_dir: Path, progress: Progress
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self._cache_dir = cache_dir
        self._progress = progress
        self._engine = engine
        self._runner = Runner(engine, cache_dir, progress)
        self._gate = Gate(snapshot, settings)
        self._analyzers = _chosen_analyzers(settings.analysis.disable)
        self._libraries = library_folders(snapshot.root, settings.analysis.site_packages)
        self._lines = cache(lambda path: snapshot.text(path).split("\n"))

    @cached_property
    def analysis(self) -> Analysis:
        saved, key = Cache(self._cache_dir, "analysis"), self._analysis_key()
        if encoded := saved.get([key]).get(key):
            return msgspec.msgpack.decode(encoded, type=Analysis)
        with _without_collection():
            analysis = self._analyze()
        if not self._runner.had_crash:
            saved.put({key: msgspec.msgpack.encode(analysis)})
            saved.trim(1)
        return analysis

    @property
    def project(self) -> Project:
        return self._scan.project

    def examine(self, candidate: Candidate) -> Finding:
        """A candidate with the hashes of its evidence, and the gate's verdict."""
        hashes = tuple(map(self._site_hash, candidate.sites))
        return Finding(
            candidate=candidate,
            site_hashes=hashes,
            evidence_hash=digest_of("\0".join([candidate.kind, *sorted(hashes)]).encode()),
            refutations=self._gate.refutations(candidate),
            declined="" if candidate.plan else candidate.declined or "there is no codemod for it",
        )

    def rewrite(self, candidate: Candidate, current: Mapping[str, bytes]) -> dict[str, bytes]:
        """The files that the codemod changes, starting from the snapshot as `current` has changed it."""
        after = work.rewrite(candidate, self._files(promised_paths(candidate)), current)
        if not after:
            raise Declined("there is nothing left to change")
        return after

    def check(self, candidates: Sequence[Candidate], after: Mapping[str, bytes]) -> DiffCheck:
        """Hold one patch, or the sum of many, to the rules and to what its proposals promised."""
        site_paths = (site.path for candidate in candidates for site in candidate.sites)
        if unread := sorted({*after, *site_paths} - self.project.modules.keys()):
            faults = (
                Refutation(Rule.HANDS_OFF, f"{path} is not a Python file that was scanned") for path in unread
            )
            return DiffCheck(
                rules=(Rule.HANDS_OFF,), violations=tuple(faults), promised_lines=0, actual_lines=0
            )
        files = self._files([*after, *(site.path for candidate in candidates for site in candidate.sites)])
        changed = {path: content for path, content in after.items() if content != files[path][0]}
        return self._check(candidates, work.inspect(candidates, files, changed))

    def patch(self, candidate: Candidate, after: Mapping[str, bytes], model: str | None) -> Patch:
        known = {path: content for path, content in after.items() if path in self.project.modules}
        diff = work.show_diff(self._files(known), known)
        return Patch(diff=diff, paths=tuple(sorted(after)), check=self.check([candidate], after), model=model)

    @cached_property
    def _scan(self) -> Scan:
        chosen = self.settings.analysis
        options = Options(
            application=chosen.application, keep=chosen.keep, config_overlap=chosen.config_overlap
        )
        with _without_collection():
            return Scan(self.snapshot, self._runner, options, self._libraries)

    def _analyze(self) -> Analysis:
        project = self.project
        self._engine.warm_up(work.load_codemods)
        findings: list[Finding] = []
        with self._progress.stage("link", len(self._analyzers)) as advance:
            for analyzer in self._analyzers:
                findings += map(
                    self.examine, sorted(filter(self._is_wanted, analyzer.find(project)), key=_order)
                )
                advance(1)
        return Analysis(
            findings=list(self._with_patches(findings)),
            skipped=self._scan.skipped,
            kinds=tuple(analyzer.kind for analyzer in self._analyzers),
            python_files=sum(file.is_python for file in self.snapshot.files.values()),
            python_lines=sum(module.facts.lines for module in project.modules.values()),
        )

    def _is_wanted(self, candidate: Candidate) -> bool:
        in_scope = any(self.snapshot.in_scope(site.path) for site in candidate.sites)
        return in_scope and not any(
            self.project.is_silenced(site, candidate.kind) for site in candidate.sites
        )

    def _with_patches(self, findings: list[Finding]) -> Iterator[Finding]:
        planned = _within_file_limits(
            [each for each in findings if each.candidate.plan and not each.refutations]
        )
        tasks = [self._patch_task(each.candidate) for each in planned]
        results = self._runner.run("patches", work.attempt_patch, tasks, stage="rewrite")
        attempts = dict(zip(map(id, planned), results, strict=True))
        for finding in findings:
            result = attempts.get(id(finding))
            if isinstance(result, Crashed):
                yield replace(finding, declined=f"the codemod failed: {result.reason}")
            elif result:
                yield self._attempted(finding, result)
            elif finding.candidate.plan and not finding.refutations:
                yield replace(
                    finding, declined=f"it waits, as a file gets at most {_MOST_PATCHES} patches a sweep"
                )
            else:
                yield finding

    def _patch_task(self, candidate: Candidate) -> Task[tuple[Candidate, dict[str, work.Scanned]]]:
        files = self._files([*promised_paths(candidate), *(site.path for site in candidate.sites)])
        key = digest_of(
            msgspec.msgpack.encode([candidate, [self.snapshot.files[path].digest for path in files]])
        )
        return Task(key, (candidate, files), sum(len(files[path][0]) for path in promised_paths(candidate)))

    def _attempted(self, finding: Finding, encoded: bytes) -> Finding:
        attempt, candidate = msgspec.msgpack.decode(encoded, type=work.Attempt), finding.candidate
        if attempt.inspection is None:
            return replace(finding, declined=attempt.declined)
        check = self._check([candidate], attempt.inspection)
        paths = tuple(change.path for change in attempt.inspection.changes)
        patch = Patch(
            diff=attempt.diff, paths=paths, check=check, proven=bool(candidate.plan and candidate.plan.proven)
        )
        # A built-in rule rejects only the patch, but the repository's own rules refute the proposal.
        return replace(
            finding,
            patch=patch,
            refutations=tuple(each for each in check.violations if each.rule > max(Rule)),
        )

    def _check(self, candidates: Sequence[Candidate], inspection: Inspection) -> DiffCheck:
        return check_diff(self.project, self.settings, self._gate, candidates, inspection)

    def _files(self, paths: Iterable[str]) -> dict[str, work.Scanned]:
        return {path: (self.snapshot.files[path].content, self._scan.encoded_facts[path]) for path in paths}

    def _site_hash(self, site: Site) -> str:
        lines = (
            self._lines(site.path)[site.start_line - 1 : site.end_line]
            if site.path in self.snapshot.files
            else []
        )
        return digest_of("".join("".join(lines).split()).encode(errors="replace"))

    def _analysis_key(self) -> str:
        plugins = [inspect.getsourcefile(each.find) or "" for each in self._analyzers if each not in BUILT_IN]
        outside = [*self._libraries, *map(Path, plugins)]
        stamps = [f"{path}:{path.stat().st_mtime_ns}" for path in outside if path.exists()]
        settings = self.settings.model_dump_json(include={"analysis", "rules"})
        return digest_of("\0".join([self.snapshot.digest, settings, *stamps]).encode(errors="replace"))


def _chosen_analyzers(disabled: Sequence[str]) -> list[Analyzer]:
    try:
        known = analyzers()
    except PluginError as error:
        raise SweeperError(f"{error}: mend or uninstall the package that provides it") from error
    for kind in disabled:
        if kind not in known and kind != Kind.SEMANTIC:
            raise SweeperError(
                f"analysis.disable names no kind of finding: {kind!r} is not one of {', '.join(known)}"
            )
    return [analyzer for kind, analyzer in known.items() if kind not in disabled]


def _within_file_limits(findings: list[Finding]) -> list[Finding]:
    """Each patch costs a rescan of its file, which would be quadratic in a file full of debt."""
    patches: Counter[str] = Counter()
    chosen = []
    for finding in sorted(
        findings, key=lambda each: -each.candidate.strength * (1 + each.candidate.lines_saved)
    ):
        home = finding.candidate.sites[0].path
        patches[home] += 1
        if patches[home] <= _MOST_PATCHES:
            chosen.append(finding)
    return chosen


def _order(candidate: Candidate) -> tuple[tuple[Site, ...], str]:
    return candidate.sites, candidate.title


@contextmanager
def _without_collection() -> Iterator[None]:
    """Linking makes millions of objects and almost no garbage, so looking for some only costs time."""
    was_collecting = gc.isenabled()
    gc.disable()
    if was_collecting:
        gc.unfreeze()
    try:
        yield
    finally:
        if was_collecting:
            # Or the next collection would go through all of them after all.
            gc.freeze()
            gc.enable()
