"""Everything that code alone can say about a snapshot: scan, link, gate, rewrite, diff check and verifier."""

import dataclasses
import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from sweeper import work
from sweeper.config.settings import Settings
from sweeper.engine import Engine
from sweeper.errors import SweeperError
from sweeper.kinds import is_consolidation
from sweeper.progress import Progress
from sweeper.records import Analysis, ChangeSet, DiffCheck, Finding, Patch, Refutation
from sweeper.repo.all_files import AllFiles, all_files
from sweeper.repo.snapshot import Snapshot, digest_of
from sweeper.rules.catalogue import Rule
from sweeper.rules.changes import Inspection
from sweeper.rules.diff_check import as_written, check_diff, promised_paths
from sweeper.rules.gate import Gate
from sweeper.survey.analyzers import chosen_analyzers, own_settings, plugin_digest
from sweeper.survey.caching import Cache
from sweeper.survey.declared_facts import UnreadFact, add_declared_facts
from sweeper.survey.overlaps import without_overlaps
from sweeper.survey.rewriting import attempt_patches
from sweeper.survey.runner import Runner
from sweeper.survey.scanning import Scan, library_folders
from sweeper.survey.verifying import open_verifier, verify_patches
from sweeper.verifier.result import Verification
from sweeper.verifier.verifier import Verifier
from sweeper_analyzers.analyzer import Analyzer
from sweeper_analyzers.candidates import Candidate, Declined, Site
from sweeper_analyzers.link.project import LinkOptions, Project

_FINDINGS_KEPT = 3
_PATCH_ODDS = 2.0
"""In labelled proposals, copies that a codemod can merge are wanted at about twice the odds of others."""


class Survey:
    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings,
        engine: Engine,
        cache_dir: Path,
        progress: Progress,
        *,
        wants_plans: bool = True,
    ) -> None:
        """Without `wants_plans`, linking takes half the time, and only `findings` is of use."""
        self._wants_plans = wants_plans
        self.snapshot = snapshot
        self.settings = settings
        self._cache_dir = cache_dir
        self._progress = progress
        self._engine = engine
        self.runner = Runner(engine, cache_dir, progress)
        self._gate = Gate(snapshot, settings)
        self._analyzers = chosen_analyzers(settings.analysis.disable)
        self._own_settings = own_settings(settings.analysis.options)
        self._plugins = plugin_digest(self._analyzers)
        self._libraries = library_folders(snapshot.root, settings.analysis.site_packages)
        self._lines = cache(lambda path: snapshot.text(path).split("\n"))

    @cached_property
    def analysis(self) -> Analysis:
        """All findings with their checked patches, from the cache if no input has changed."""
        saved, key = Cache(self._cache_dir, "analysis"), self._analysis_key()
        if encoded := saved.get([key]).get(key):
            return msgspec.msgpack.decode(encoded, type=Analysis)
        with _linking():
            analysis = self._analyze()
        if not self.runner.had_crash:
            saved.put({key: msgspec.msgpack.encode(analysis)})
            saved.trim(1)
        return analysis

    @cached_property
    def findings(self) -> Analysis:
        """The analysis without patches. The last few are cached, so that two versions can be compared."""
        key = self._findings_key()
        if encoded := Cache(self._cache_dir, "findings").get([key]).get(key):
            found = msgspec.msgpack.decode(encoded, type=Analysis)
            self._save_findings(encoded)
            return found
        with _linking():
            return self._find()

    @property
    def project(self) -> Project:
        return self._scan.project

    def examine(self, candidate: Candidate) -> Finding:
        """Return a candidate with the hashes of its evidence, and the gate's verdict."""
        hashes = tuple(map(self._site_hash, candidate.sites))
        planned = candidate.plan.paths if candidate.plan else ()
        new_paths = [path for path in planned if path not in self.project.modules]
        return Finding(
            candidate=candidate,
            site_hashes=hashes,
            evidence_hash=digest_of("\0".join([candidate.kind, *sorted(hashes)]).encode()),
            refutations=(*self._gate.refutations(candidate), *self._gate.uncreatable(new_paths)),
            declined="" if candidate.plan else candidate.declined or "there is no codemod for it",
        )

    def rewrite(self, candidate: Candidate, current: ChangeSet) -> dict[str, bytes | None]:
        """Return the codemod's change set, starting from the snapshot as `current` has changed it."""
        after = work.rewrite(candidate, self._scan.files(promised_paths(candidate)), current)
        if not after:
            raise Declined("there is nothing left to change")
        return after

    def join_imports(self, path: str, base: bytes, ours: bytes, theirs: bytes) -> list[bytes]:
        """Return three versions of a file, with both sides' changes in each import that they both change."""
        # These load libcst, which a sweep of unchanged files never needs.
        from sweeper_analyzers.rewriting.import_block import join_imports
        from sweeper_analyzers.rewriting.source import Source
        from sweeper_analyzers.semantic.styles import style_for

        style = style_for(self.project, path)
        try:
            joined = join_imports(Source(path, base), Source(path, ours), Source(path, theirs), style)
        except (Declined, SyntaxError, UnicodeError):
            return [base, ours, theirs]
        return [version.content for version in joined]

    def original(self, path: str) -> bytes | None:
        """Return a file's content in the snapshot, or None if it is not there."""
        file = self.snapshot.files.get(path)
        return file.content if file else None

    def check(self, candidates: Sequence[Candidate], after: ChangeSet) -> DiffCheck:
        """Hold one patch, or the sum of many, to the rules and to what its proposals promised."""
        site_paths = (site.path for candidate in candidates for site in candidate.sites)
        planned = {path for candidate in candidates for path in promised_paths(candidate)}
        created = {path for path in planned & after.keys() if not any(self._gate.uncreatable([path]))}
        if unread := sorted({*(after.keys() - created), *site_paths} - self.project.modules.keys()):
            faults = (
                Refutation(Rule.HANDS_OFF, f"{path} is not a Python file that was scanned") for path in unread
            )
            return DiffCheck(
                rules=(Rule.HANDS_OFF,),
                violations=tuple(faults),
                promised_lines=0,
                actual_lines=0,
                verification=self.verify(after),
            )
        files = self._scan.files(
            [*after, *(site.path for candidate in candidates for site in candidate.sites)]
        )
        changed = {path: content for path, content in after.items() if content != self.original(path)}
        check = self._check(candidates, work.inspect(candidates, files, changed))
        return replace(check, verification=self.verify(changed))

    def verify(self, after: ChangeSet, *, is_applied: bool = False) -> Verification:
        """Verify a change to the snapshot. If it `is_applied`, doubts name the lines of the changed files."""
        checkout, verifier = self._all_files.checkout, self._verifier
        # A file that the change creates may be in the working tree already.
        if created := (after.keys() & checkout.python.keys()) - self.snapshot.files.keys():
            python = {path: content for path, content in checkout.python.items() if path not in created}
            verifier = Verifier(dataclasses.replace(checkout, python=python))
        return verifier.verify([after], is_applied=is_applied)[0]

    def patch(self, candidate: Candidate, after: ChangeSet, model: str | None) -> Patch:
        """Check a patch that a person or a model wrote, which may reach further than the candidate's plan."""
        modules = self.project.modules
        created = tuple(
            sorted(path for path in after.keys() - self.snapshot.files.keys() if path.endswith(".py"))
        )
        check = self.check([as_written(candidate, after)], after)
        known = {path: content for path, content in after.items() if path in modules or path in created}
        try:
            diff = work.show_diff(self._scan.files(known), known)
        except (SyntaxError, UnicodeError):  # The check has rejected it, as a file cannot be decoded.
            diff = ""
        return Patch(diff=diff, paths=tuple(sorted(after)), check=check, model=model, created=created)

    @cached_property
    def _scan(self) -> Scan:
        """The facts of every file, scanned on first use."""
        chosen = self.settings.analysis
        options = LinkOptions(
            application=chosen.application,
            keep=chosen.keep,
            config_overlap=chosen.config_overlap,
            by_kind=self._own_settings,
            wants_plans=self._wants_plans,
        )
        with _without_collection():
            return Scan(self.snapshot, self.runner, options, self._libraries)

    @cached_property
    def _all_files(self) -> AllFiles:
        return all_files(self.snapshot, self._cache_dir.with_suffix(""))

    @cached_property
    def _verifier(self) -> Verifier:
        return open_verifier(self._all_files.checkout, self._cache_dir)

    def _find(self) -> Analysis:
        """Find the candidates and gate them."""
        project = self.project
        analyzers = list(self._analyzers_with_facts())
        found = Analysis(
            findings=[self.examine(candidate) for candidate in self._link(project, analyzers)],
            skipped=self._scan.skipped,
            kinds=tuple(analyzer.kind for analyzer in analyzers),
            python_files=sum(file.is_python for file in self.snapshot.files.values()),
            python_lines=sum(module.facts.lines for module in project.modules.values()),
            notes=tuple(note for analyzer in analyzers for note in analyzer.notes(project)),
        )
        if not self.runner.had_crash:
            self._save_findings(msgspec.msgpack.encode(found))
        return found

    def _save_findings(self, encoded: bytes) -> None:
        """Make these the newest cached findings, which are the last to be dropped."""
        saved = Cache(self._cache_dir, "findings")
        saved.put({self._findings_key(): encoded})
        saved.trim(_FINDINGS_KEPT, spare=0)

    def _analyze(self) -> Analysis:
        """Find and gate the candidates, then write, verify and check their patches."""
        # Scan first, so that the workers load the codemods while the driver links.
        _ = self.project
        self._engine.warm_up(work.load_codemods)
        found = self._find()
        gated = found.findings
        attempts = attempt_patches(gated, self._scan, self.runner, self._plugins)
        with self._progress.stage("verify"):
            changes = [attempt.after for attempt in attempts]
            verifications = verify_patches(
                self._verifier, self._all_files.checkout, changes, self._engine, self._cache_dir
            )
        return replace(found, findings=list(map(self._with_checked_patch, gated, attempts, verifications)))

    def _analyzers_with_facts(self) -> Iterator[Analyzer]:
        """Read the facts that each analyzer declares, and yield those that have them all."""
        for analyzer in self._analyzers:
            try:
                add_declared_facts(analyzer, self._scan, self.runner)
            except UnreadFact as reason:
                self._progress.note(str(reason))
            else:
                yield analyzer

    def _link(self, project: Project, analyzers: Sequence[Analyzer]) -> list[Candidate]:
        """Run each analyzer over the project, and return the wanted candidates in a stable order."""
        candidates = []
        with self._progress.stage("link", len(analyzers)) as advance:
            for analyzer in analyzers:
                wanted = filter(self._is_wanted, analyzer.find(project))
                candidates += sorted(wanted, key=lambda candidate: (candidate.sites, candidate.title))
                advance(1)
        return list(without_overlaps(candidates))

    def _is_wanted(self, candidate: Candidate) -> bool:
        in_scope = any(self.snapshot.in_scope(site.path) for site in candidate.sites)
        return in_scope and not any(
            self.project.is_suppressed(site, candidate.kind) for site in candidate.sites
        )

    def _with_checked_patch(
        self, finding: Finding, attempt: work.Attempt, verification: Verification
    ) -> Finding:
        """Return the finding with its patch and that patch's check, or with why it has none."""
        candidate = finding.candidate
        if attempt.probable_bug:
            finding = replace(finding, candidate=candidate.as_probable_bug(attempt.declined))
        if attempt.inspection is None:
            return replace(finding, declined=attempt.declined)
        check = replace(self._check([candidate], attempt.inspection), verification=verification)
        paths = tuple(change.path for change in attempt.inspection.changes)
        patch = Patch(
            diff=attempt.diff,
            paths=paths,
            check=check,
            proven=bool(candidate.plan and candidate.plan.proven),
            created=tuple(change.path for change in attempt.inspection.changes if change.is_new),
        )
        if left := attempt.inspection.sites_left:
            note = f"The patch covers {len(candidate.sites) - left} of the {len(candidate.sites)} sites"
            candidate = replace(candidate, evidence=(note, *candidate.evidence))
        if check.passed and is_consolidation(candidate):
            odds = _PATCH_ODDS * candidate.strength
            candidate = replace(candidate, strength=round(odds / (odds + 1 - candidate.strength), 3))
        # A built-in rule rejects only the patch, but the repository's own rules refute the proposal.
        return replace(
            finding,
            candidate=candidate,
            patch=patch,
            refutations=tuple(violation for violation in check.violations if violation.rule > max(Rule)),
        )

    def _check(self, candidates: Sequence[Candidate], inspection: Inspection) -> DiffCheck:
        return check_diff(self.project, self.settings, self._gate, candidates, inspection)

    def _site_hash(self, site: Site) -> str:
        lines = (
            self._lines(site.path)[site.start_line - 1 : site.end_line]
            if site.path in self.snapshot.files
            else []
        )
        return digest_of("".join("".join(lines).split()).encode(errors="replace"))

    def _analysis_key(self) -> str:
        """Return the cache key of the analysis, whose doubts depend on files outside the snapshot too."""
        return digest_of(f"{self._findings_key()}{self._all_files.digest}".encode())

    def _findings_key(self) -> str:
        """Return the cache key of the findings: a digest of files, settings, plug-ins and libraries."""
        stamps = [f"{path}:{path.stat().st_mtime_ns}" for path in self._libraries if path.exists()]
        settings = self.settings.model_dump_json(include={"analysis", "paths", "rules"})
        return digest_of(
            "\0".join([self.snapshot.digest, settings, self._plugins, *stamps]).encode(errors="replace")
        )


@contextmanager
def _linking() -> Iterator[None]:
    """Pause the garbage collector, and explain the one way in which linking fails."""
    try:
        with _without_collection():
            yield
    except RecursionError as error:
        raise SweeperError(
            "names are too deeply chained to follow, as through over 100 re-exports. Shorten the chain."
        ) from error


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the garbage collector.

    Linking makes millions of objects and almost no garbage, so looking for some only costs time.
    """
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
