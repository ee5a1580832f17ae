"""Moves what some runs of statements share into a helper, and calls it from each."""

import re
from collections.abc import Mapping
from contextlib import suppress

import libcst as cst

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod import readability
from sweeper_analyzers.duplicates.codemod.annotations import Annotations
from sweeper_analyzers.duplicates.codemod.helper_signature import HelperSignature
from sweeper_analyzers.duplicates.codemod.lifting import Lifted, first_line_with_comments
from sweeper_analyzers.duplicates.codemod.naming import helper_names, neutral_names
from sweeper_analyzers.duplicates.codemod.parameters import is_usable
from sweeper_analyzers.duplicates.codemod.patches import Anchor, EditSet
from sweeper_analyzers.duplicates.codemod.reuse import existing_helper
from sweeper_analyzers.duplicates.codemod.runs import Run, align, locate
from sweeper_analyzers.duplicates.codemod.set_up import check_attributes, set_up_span
from sweeper_analyzers.duplicates.fix_spec import Destination, Extract
from sweeper_analyzers.facts import is_private
from sweeper_analyzers.fingerprints import ContextUse
from sweeper_analyzers.rewriting.insertion import bracketed, indent_unit, overwrite
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.scan.model import Access
from sweeper_analyzers.scan.tokens import shows_source
from sweeper_analyzers.style import Style

_MOST_TRIES = 14
_LEAST_PART = 0.6
_LEAST_COVERED = 0.4


def extract(job: Extract, sources: Mapping[str, Source]) -> EditSet:
    """Return the edits that put the runs in a helper, or the largest part of them that can go."""
    runs = locate(job.places, sources)
    if job.in_tests:
        start, end = set_up_span(runs)
        runs = [run.part(start, end) for run in runs]
    refusals = []
    for start, end in _spans(runs[0])[:_MOST_TRIES]:
        try:
            parts = _largest_alike([run.part(start, end) for run in runs], job)
            covered = (len(parts) - 1) * len(parts[0].flattened())
            if covered < _LEAST_COVERED * (len(runs) - 1) * len(runs[0].flattened()):
                raise Declined("too few of them are alike enough to share a helper")
            readability.check_size(parts[0])
            signature = HelperSignature(parts)
            if helper := existing_helper(signature, job):
                with suppress(Declined):
                    return _calls_of_existing(signature, helper, job, sources)
            readability.check_boundaries(parts)
            readability.check_interface(signature)
            return _Extraction(signature, job, sources).edits()
        except Declined as refusal:
            refusals.append(refusal)
            if isinstance(refusal, readability.NotWorthIt):
                break
    raise refusals[0]


def _spans(run: Run) -> list[tuple[int, int]]:
    """The whole run, then its longer parts."""
    size = len(run.statements)
    ends = range(max(1, size - 8), size + 1)
    parts = {(a, b): run.part(a, b) for a in range(min(size, 6)) for b in ends if a < b}
    least_lines, least_statements = _LEAST_PART * run.code_lines, _LEAST_PART * len(run.flattened())
    long_enough = {span: part for span, part in parts.items() if part.code_lines >= least_lines}
    spans = (span for span, part in long_enough.items() if len(part.flattened()) >= least_statements)
    return sorted(spans, key=lambda span: -parts[span].code_lines)


def _largest_alike(runs: list[Run], job: Extract) -> list[Run]:
    """The runs that match one template, which comes first, and is in the helper's file if any is."""
    destination = job.as_method or job.as_function
    runs = sorted(runs, key=lambda run: destination is None or run.source.path != destination.path)
    best: list[Run] = []
    refusal = Declined()
    while len(runs) > max(1, len(best)):
        alike, runs, others = runs[:1], [], runs[1:]
        for other in others:
            try:
                align(alike[0], other)
                alike.append(other)
            except Declined as mismatch:
                runs.append(other)
                refusal = mismatch
        best = max(best, alike, key=len)
    if len(best) < 2:
        raise refusal
    return best


class _Extraction:
    def __init__(self, signature: HelperSignature, job: Extract, sources: Mapping[str, Source]) -> None:
        self._signature = signature
        self._runs = signature.runs
        self._template = template = signature.runs[0]
        self._sources = sources
        self._job = job
        if job.frames_show and signature.passes_exceptions():
            raise Declined("this package reads its tracebacks, in which a helper would be one frame more")
        self._destination = self._choose_destination()
        self._target = sources[self._destination.path]
        self._anchor = Anchor(self._destination, self._target, self._runs)
        self._annotations = Annotations(self._destination, self._target, self._anchor.evaluated_at)
        self._receiver = template.function.scope.parameters[0] if self._destination.holder else ""
        self._inputs = [name for name in signature.inputs if name != self._receiver]
        self._renamed = neutral_names(signature)
        if "self" in self._inputs:
            self._renamed["self"] = self._noun_for_self()
        if self._renamed and shows_source(template.tokens):
            raise Declined("an f-string shows the name of a variable that a helper would have to rename")
        self._name = self._choose_name()

    def edits(self) -> EditSet:
        """Return the edits that add the helper and replace each run with a call of it."""
        signature, edits = self._signature, EditSet(self._sources, self._destination.style)
        header, result = self._helper_def_lines(), self._result()
        calls = [self._call(index) for index in range(len(self._runs))]
        importers = set() if self._destination.holder else {run.source.path for run in self._runs}
        importers.discard(self._destination.path)
        body, ending = self._body(result)
        added = sum(map(len, (header, ending, *calls, importers)))
        readability.check_saving(signature, sum(run.code_lines for run in self._runs[1:]) - added)
        for run, call in zip(self._runs, calls, strict=True):
            edits.add(run.source, overwrite(run.source, first_line_with_comments(run), run.last_line, call))
        edits.add(self._target, self._anchor.insert([*header, *body, *ending]))
        for path in importers:
            edits.import_name(path, self._destination.imports[path], self._name)
        needed = {*self._template.free_names, *self._annotations.imports_needed}
        edits.import_needed(self._destination, needed)
        return edits

    def _fitting_destinations(self) -> list[Destination | None]:
        """Return where the helper could go, as a method or a function, with the better place first."""
        signature, template, function = self._signature, self._template, self._job.as_function
        method = self._job.as_method if signature.shares_receiver() else None
        if template.context_uses & ContextUse.CLASS:
            classes = {(run.source.path, run.name.rpartition(".")[0]) for run in self._runs}
            if len(classes) > 1:
                raise Declined("they use super() or a mangled name, which means something else in each class")
            return [method] if method and (method.path, method.holder) in classes else []
        uses_receiver = method and template.function.scope.parameters[0] in signature.inputs
        return [method, function] if uses_receiver else [function, method]

    def _choose_destination(self) -> Destination:
        refusal = Declined("no class or module is a fitting home that all of them can safely reach")
        for destination in filter(None, self._fitting_destinations()):
            try:
                for run in self._runs:
                    run.check_portable(destination, self._sources[destination.path])
                if self._job.in_tests:
                    check_attributes(self._template, destination)
                return destination
            except Declined as reason:
                refusal = reason
        raise refusal

    def _noun_for_self(self) -> str:
        """Return a parameter name for self. Raises Declined if there is none, or its insides are used."""
        noun = "case" if self._job.in_tests else self._job.receiver
        uses = (use for use in self._template.occurrences if use.node.value == "self" and use.attributes)
        is_intimate = any(e.attributes[0][0] == "_" or e.access == Access.STORE_ATTRIBUTE for e in uses)
        if (
            (is_intimate and not self._job.in_tests)
            or not self._signature.is_free(noun)
            or noun in self._renamed.values()
        ):
            raise Declined("they work on self, and no class that they all have can safely take a helper")
        return noun

    def _choose_name(self) -> str:
        destination = self._destination
        sources = {self._target, *(run.source for run in self._runs)}
        for name in helper_names(self._signature, destination.is_public, self._job.in_tests):
            if not destination.has_taken(name) and all(self._is_free(name, source) for source in sources):
                return name
        raise readability.NotWorthIt("every name that a helper could have is taken")

    def _is_free(self, name: str, source: Source) -> bool:
        """Whether a file does not use a name. A function may have the name of the methods that call it."""
        is_theirs = all(run.definition.name == name and run.definition.parent for run in self._runs)
        if is_theirs and not self._destination.holder:
            is_local = any(name in run.function.scope.bound for run in self._runs)
            return not (is_local or source.facts.find(name) or name in source.facts.global_names)
        return not (name in source.text.text and re.search(rf"\b{name}\b", source.text.text))

    def _call(self, index: int) -> list[str]:
        signature = self._signature
        arguments = [signature.names[index][name] for name in self._inputs]
        arguments += (f"{parameter.name}={parameter.values[index]}" for parameter in signature.parameters)
        callee = f"{self._receiver}.{self._name}" if self._receiver else self._name
        return _call_lines(signature, index, callee, arguments, self._destination.style)

    def _typed(self, name: str) -> str:
        return self._annotations.of_variable(self._runs, self._signature.spellings(name))

    def _helper_def_lines(self) -> list[str]:
        signature, indent = self._signature, self._anchor.indent
        is_typed = all(run.function.node.returns for run in self._runs)
        types = {self._renamed.get(name, name): self._typed(name) for name in self._inputs}
        types |= {parameter.name: parameter.type if is_typed else "" for parameter in signature.parameters}
        parameters = [self._receiver] if self._receiver else []
        parameters += (f"{name}: {text}" if text else name for name, text in types.items())
        result = ""
        if signature.returns_value or self._template.is_whole:
            result = self._annotations.of_result(self._runs)
        elif signature.outputs:
            result = self._annotations.of_tuple([self._typed(name) for name in signature.outputs])
        elif is_typed:
            result = "None"
        style, are_typed = self._destination.style, all(types.values())
        if is_typed and (
            (style.needs_parameter_types and not are_typed) or (style.needs_return_types and not result)
        ):
            raise Declined(
                "the project's type checker wants annotations, and nothing tells the helper's types"
            )
        if self._annotations.are_required and not (result and are_typed):
            raise Declined(
                f"{self._target.path} has annotations on every function, and nothing tells the helper's types"
            )
        head = f"{'async ' * self._template.awaits}def {self._name}"
        decorators = [f"{indent}@classmethod"] if self._receiver == "cls" else []
        return decorators + bracketed(
            self._target,
            self._destination.style,
            indent,
            head,
            parameters,
            f" -> {result}:" if result else ":",
        )

    def _result(self) -> str:
        return ", ".join(self._renamed.get(name, name) for name in self._signature.outputs)

    def _body(self, result: str) -> tuple[list[str], list[str]]:
        """The lifted statements, and the line that returns their results if one is needed."""
        template = self._template
        lifted = Lifted(
            template, first_line_with_comments(template), template.last_line, self._destination.style
        )
        for parameter in self._signature.parameters:
            for node in parameter.nodes:
                lifted.swap(node, parameter.name)
        for use in template.occurrences:
            if use.binder is template.function.scope and use.node.value in self._renamed:
                lifted.swap(use.node, self._renamed[use.node.value])
        lifted.carry_comments(self._runs[1:])
        indent = self._anchor.indent + indent_unit(self._target)
        ending = [f"{indent}return {result}"] if result else []
        if result and self._ends_by_assigning(targets := ", ".join(self._signature.outputs)):
            last_line = template.excerpt.line(template.statements[-1].start_line)
            lifted.swap_start(last_line, f"{targets} = ", "return ")
            ending = []
        return lifted.lines(self._target, template.source.indent(template.first_line), indent), ending

    def _ends_by_assigning(self, name: str) -> bool:
        template = self._template
        last = template.statements[-1]
        text = template.source.lines[template.excerpt.line(last.start_line) - 1].strip()
        is_plain = isinstance(last.node, cst.Assign) and len(last.node.targets) == 1
        keeps_layout = last.start_line == last.end_line or text[-1] in "([{"
        outputs = self._signature.outputs
        inner = (use for use in template.occurrences if use.scope is not template.function.scope)
        is_captured = any(use.node.value in outputs for use in inner)
        # Unpacking checks a length and runs an iterator, so every caller must still do it.
        is_unpacked = len(outputs) == 1 or all(self._signature.needs_outputs)
        return (
            is_plain
            and keeps_layout
            and is_unpacked
            and not is_captured
            and "# type:" not in text
            and text.startswith(f"{name} = ")
        )


def _call_lines(
    signature: HelperSignature, index: int, callee: str, arguments: list[str], style: Style
) -> list[str]:
    """Return the statement that takes the place of one run."""
    run, names, template = signature.runs[index], signature.names[index], signature.runs[0]
    head, tail = ("await " if template.awaits else "yield from " * template.yields) + callee, ""
    if signature.returns_value and template.yields:
        head, tail = f"return ({head}", ")"
    elif signature.returns_value or (signature.returns and not run.ends_function):
        head = f"return {head}"
    elif signature.needs_outputs[index]:
        targets = [names[name] for name in signature.outputs]
        if len(targets) > 1:
            targets = [_as_target(run, name) for name in targets]
        head = f"{', '.join(targets)} = {head}"
    lines = bracketed(run.source, style, run.source.indent(run.first_line), head, arguments, tail)
    readability.check_width(run, lines[0], style)
    return lines


def _as_target(run: Run, name: str) -> str:
    """Return the name for a result of the helper. One that only other callers need gets an underscore."""
    inside = set(run.occurrences)
    is_used = any(use.node.value == name and use not in inside for use in run.whole.occurrences)
    is_own = name not in run.function.scope.parameters and not name.startswith("_")
    return f"_{name}" if is_own and not is_used and not run.source.spells(f"_{name}") else name


def _calls_of_existing(
    signature: HelperSignature, helper: Run, job: Extract, sources: Mapping[str, Source]
) -> EditSet:
    """Return the edits that replace the other runs with calls of the function that one of them is."""
    destination = job.as_function or job.as_method
    assert destination is not None
    edits, name = EditSet(sources, destination.style), helper.definition.name
    importers = {run.source for run in signature.runs} - {helper.source}
    if importers and destination.is_public and is_private(name):
        if helper.source.spells(public := name.lstrip("_")) or not is_usable(public):
            raise Declined(f"{name} would have to be made public, and {public} is taken")
        edits.rename(name, public, [helper.source.path])
        name = public
    for importer in importers:
        if importer.facts.find(name) or name in importer.facts.global_names or importer.facts.find("*"):
            raise Declined(f"{name} may already mean something in {importer.path}")
        edits.import_name(importer.path, destination.imports[importer.path], name)
    in_template = {own: shared for shared, own in signature.names[signature.runs.index(helper)].items()}
    parameters = list(helper.function.scope.parameters)
    receiver = f"{parameters.pop(0)}." if helper.definition.parent else ""
    for index, run in enumerate(signature.runs):
        if run is helper:
            continue
        if name in run.function.scope.bound:
            raise Declined(f"{name} means something else in {run.name}")
        run.check_portable(destination, helper.source)
        arguments = [signature.names[index][in_template[parameter]] for parameter in parameters]
        call = _call_lines(signature, index, receiver + name, arguments, destination.style)
        edits.add(run.source, overwrite(run.source, run.first_line, run.last_line, call))
    lifted = Lifted(helper, helper.first_line, helper.last_line, destination.style)
    lifted.carry_comments([run for run in signature.runs if run is not helper])
    edits.add(helper.source, lifted.edit_in_place())
    return edits
