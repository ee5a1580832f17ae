"""The facts that analyzers declare for themselves, from the cache or from workers."""

import msgspec

from sweeper.engine import Crashed
from sweeper.repo.snapshot import digest_of
from sweeper.survey.analyzers import plugin_digest
from sweeper.survey.runner import Runner, Task
from sweeper.survey.scanning import Scan
from sweeper.work import read_fact
from sweeper_analyzers.analyzer import Analyzer


class UnreadFact(Exception):
    """An analyzer's fact is missing for some file, so its findings could be wrong."""


def add_declared_facts(analyzer: Analyzer, scan: Scan, runner: Runner) -> None:
    """Read an analyzer's facts of every parsed file, for `Fact.of` to find."""
    modules = scan.project.modules
    for index, fact in enumerate(analyzer.facts):
        code = plugin_digest([analyzer])
        files = [scan.snapshot.files[path] for path in modules]
        tasks = [
            Task(f"{code}{file.digest}", (analyzer.kind, index, file.content), len(file.content))
            for file in files
        ]
        cache_name = f"declared{digest_of(f'{analyzer.kind} {index}'.encode())[:8]}"
        results = runner.run(cache_name, read_fact, tasks, stage=f"scan for {analyzer.kind}")
        decode = msgspec.msgpack.Decoder(fact.shape).decode
        for module, result in zip(modules.values(), results, strict=True):
            if isinstance(result, Crashed):
                raise UnreadFact(
                    f"{analyzer.kind} is left out, as it failed on {module.path}: {result.reason}"
                )
            module.facts.declared[fact] = decode(result)
