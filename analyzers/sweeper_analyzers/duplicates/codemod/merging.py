"""Keeps one of some identical functions, and leads the users of the others to it."""

import re
from collections.abc import Iterator, Mapping

import libcst as cst
from msgspec.structs import replace

from sweeper_analyzers.candidates import Declined
from sweeper_analyzers.duplicates.codemod.annotations import Annotations
from sweeper_analyzers.duplicates.codemod.lifting import Lifted, first_line_with_comments
from sweeper_analyzers.duplicates.codemod.parameters import is_usable
from sweeper_analyzers.duplicates.codemod.patches import Anchor, EditSet
from sweeper_analyzers.duplicates.codemod.runs import Run, align, locate
from sweeper_analyzers.duplicates.codemod.uses import Use, uses_of
from sweeper_analyzers.duplicates.fix_spec import Merge, MergeAction
from sweeper_analyzers.facts import MODULE_INDEX, Flags, is_private
from sweeper_analyzers.rewriting.insertion import bracketed, indent_unit, overwrite
from sweeper_analyzers.rewriting.source import Source
from sweeper_analyzers.scan.bodies import context_use_of
from sweeper_analyzers.scan.syntax import all_parameters
from sweeper_analyzers.scan.tokens import contains, shows_source

_CLASS_HEADER = re.compile(r"(?P<head>class \w+)(\((?P<bases>[^#()]*)\))?(?P<tail>:\s*(#.*)?)")
_LEAST_MIXIN_LINES = 8
_LEAST_BASE_LINES = 5
_ARTICLES = frozenset({"a", "an", "the", "this", "given"})


def merge(job: Merge, sources: Mapping[str, Source]) -> EditSet:
    return _Merger(job, sources).edits()


class _Merger:
    def __init__(self, job: Merge, sources: Mapping[str, Source]) -> None:
        self._destination = job.destination
        self._target = sources[job.destination.path]
        actions = [action for _, action in job.copies]
        self._actions = dict(zip(locate(job.places, sources), actions, strict=True))
        self._kept, *self._others = self._actions
        self._unexported = job.unexported
        self._name = self._kept.definition.name
        self._edits = EditSet(sources, job.destination.style)
        if job.public_name:
            touched = {self._target, *(run.source for run in self._actions)}
            if not is_usable(job.public_name) or any(source.spells(job.public_name) for source in touched):
                raise Declined(f"{self._name} would have to be made public, and {job.public_name} is taken")
            self._edits.rename(self._name, job.public_name, [source.path for source in touched])

    def edits(self) -> EditSet:
        """Return the edits that keep one copy, and remove the others or make them call it."""
        for copy in self._others:
            self._check_same_as_kept(copy)
        for copy, action in self._actions.items():
            copy.check_portable(self._destination, self._target)
            if action is MergeAction.DROP and not self._can_drop(copy):
                self._actions[copy] = MergeAction.DELEGATE
            elif action is MergeAction.IMPORT and (obstacle := self._obstacle_to_import(copy)):
                if copy is self._kept:
                    raise Declined(obstacle)
                self._actions[copy] = MergeAction.DELEGATE
        self._place_kept_copy()
        for copy, action in self._actions.items():
            if action is MergeAction.DELEGATE:
                self._delegate(copy)
            elif action is not MergeAction.KEEP:
                self._remove(copy, action)
        return self._edits

    def _check_same_as_kept(self, copy: Run) -> None:
        kept = self._kept
        alignment = align(kept, copy, as_wholes=True)
        ours, theirs = kept.function.scope.parameters, copy.function.scope.parameters
        pairs = set(zip(ours, theirs, strict=False))
        renamed = alignment.names.items() - pairs
        is_parallel = all(old not in ours and new not in theirs for old, new in renamed)
        if alignment.literals or len(ours) != len(theirs) or not is_parallel:
            raise Declined(f"{copy.name} is no longer the same as {kept.name}")
        if kept.self_calls and kept.definition.defaults != copy.definition.defaults:
            raise Declined("they call themselves, each with its own defaults")
        if any(context_use_of(token) for token in copy.tokens if token != "super") and self._destination.base:
            raise Declined("they use a mangled name or __class__, which means something else in each class")
        if contains(copy.tokens, cst.ClassDef):
            raise Declined("they define a class, whose qualified name would change")
        if ours != theirs and copy.function.node.params.star_kwarg:
            raise Declined("a keyword that one copy collects would name a parameter of the other")
        if len(copy.walk.docstring_lines) > bool(copy.definition.flags & Flags.DOCSTRING):
            raise Declined(f"a docstring or a loose string in {copy.name} would be lost")

    def _place_kept_copy(self) -> None:
        kept, source = self._kept, self._kept.source
        if self._actions[kept] is MergeAction.KEEP:
            lifted = Lifted(kept, kept.first_line, kept.last_line, self._destination.style)
            lifted.carry_comments(self._others)
            self._edits.add(source, lifted.edit_in_place())
            return
        if self._target.facts.find(f"{self._destination.holder}.{self._name}".lstrip(".")) or (
            not self._destination.holder and self._name in self._target.facts.global_names
        ):
            raise Declined(f"{self._name} already means something in {self._destination.path}")
        if self._destination.holder:
            self._check_not_taken_from(self._target, self._destination.holder, kept)
        is_new_class = self._destination.is_mixin and not self._has_mixin()
        place = replace(self._destination, holder="") if is_new_class else self._destination
        anchor = Anchor(place, self._target, list(self._actions) if is_new_class else ())
        new_indent = indent_unit(self._target) if is_new_class else anchor.indent
        annotations = Annotations(self._destination, self._target, anchor.evaluated_at)
        node = kept.function.node
        written = [*(parameter.annotation for parameter in all_parameters(node.params)), node.returns]
        for annotation in filter(None, written):
            if not (text := annotations.usable(kept, annotation)):
                raise Declined(f"an annotation of {kept.name} could not be evaluated in {self._target.path}")
            annotations.need(text)
        first_line = kept.definition.start_line - len(_comments_above(kept))
        lifted = Lifted(kept, first_line, kept.definition.end_line, self._destination.style)
        lifted.carry_comments(self._others)
        indent = source.indent(kept.definition.start_line)
        if indent != new_indent and kept.definition.flags & Flags.DOCSTRING:
            raise Declined(f"the docstring of {kept.name} would have to be indented anew")
        lines = lifted.lines(self._target, indent, new_indent)
        if is_new_class:
            # Where it takes the place of `object`, Python 2 needs it to derive from that.
            base = "(object)" if ("object",) in self._bases_of_copies() else ""
            if self._destination.base:
                base = f"({self._destination.base})"
            lines.insert(0, f"class {self._destination.holder}{base}:")
            self._add_mixin_to_bases()
        self._edits.add(self._target, anchor.insert(lines))
        self._edits.import_needed(self._destination, {*kept.free_names, *annotations.imports_needed})

    def _bases_of_copies(self) -> list[tuple[str, ...]]:
        return [run.source.facts.definitions[run.definition.parent].bases for run in self._actions]

    def _has_mixin(self) -> bool:
        """Whether an earlier patch has made it already."""
        if not self._target.facts.find(self._destination.holder):
            return False
        if not all(self._destination.holder in bases for bases in self._bases_of_copies()):
            raise Declined(f"{self._destination.holder} already means something in {self._destination.path}")
        return True

    def _add_mixin_to_bases(self) -> None:
        name = self._destination.holder
        least = _LEAST_BASE_LINES if self._destination.base else _LEAST_MIXIN_LINES
        if sum(run.definition.code_lines for run in self._others) < least:
            raise Declined("the methods are too short to be worth a class of their own")
        for run in self._actions:
            source = run.source
            line = source.facts.definitions[run.definition.parent].start_line
            if (header := _CLASS_HEADER.fullmatch(source.lines[line - 1])) is None:
                raise Declined(f"the class header at line {line} of {source.path} is not a plain one")
            is_replaced = header["bases"] in (None, "", "object", self._destination.base)
            bases = [name] if is_replaced else [name, header["bases"]]
            text = f"{header['head']}({', '.join(bases)}){header['tail']}"
            self._edits.add(source, overwrite(source, line, line, [text]))
            if source.path != self._destination.path:
                self._edits.import_name(source.path, self._destination.imports[source.path], name)

    def _remove(self, copy: Run, action: MergeAction) -> None:
        """Delete a copy, and add the import or the changed calls that its users then need."""
        if copy is not self._kept and (loss := self._lost_with(copy)):
            raise Declined(f"{loss} of {copy.name} would be lost")
        self._edits.delete(copy)
        if action is MergeAction.INHERIT:
            self._check_not_taken_from(copy.source, copy.name.rpartition(".")[0], copy)
            return
        uses = list(self._uses(copy))
        for use in uses if action is MergeAction.DROP else ():
            self._redirect(copy, use)
        is_offered = action is MergeAction.IMPORT and copy.source.path not in self._unexported
        if copy.source.path != self._destination.path and (uses or is_offered):
            is_exported = self._name in (copy.source.facts.exports or ())
            # Linters leave an unused import alone when it is spelled this way.
            name = self._name if uses or is_exported else f"{self._name} as {self._name}"
            self._edits.import_name(copy.source.path, self._destination.imports[copy.source.path], name)

    def _check_not_taken_from(self, source: Source, holder: str, method: Run) -> None:
        symbol = f"{holder}.{method.definition.name}"
        if re.search(rf"\b{re.escape(symbol)}\b(?![(`])", "\n".join(source.lines)):
            raise Declined(f"{symbol} is handled as an object, and the copies would become one")

    def _obstacle_to_import(self, copy: Run) -> str:
        is_moved = copy is self._kept
        uses = (*self._uses(copy), *(() if is_moved else self._uses(self._kept)))
        if not all(use.is_call for use in uses):
            return f"{copy.name} is handled as an object, and the copies would become one"
        return "" if is_moved else self._lost_with(copy)

    def _lost_with(self, copy: Run) -> str:
        """What a copy says of itself that the kept one does not."""
        ours, theirs = (run.function.node.get_docstring() or "" for run in (self._kept, copy))
        is_terse = is_private(copy.definition.name) and ours and len(theirs.splitlines()) == 1
        is_reworded = _content_words(theirs) <= _content_words(ours)
        if theirs and not is_reworded and not is_terse:
            return "the docstring"
        known = {*_comments_above(self._kept), *self._kept.walk.layout.comments.values()}
        first = first_line_with_comments(copy)
        header = (text for line, text in copy.walk.layout.comments.items() if copy.excerpt.line(line) < first)
        return "" if known.issuperset((*_comments_above(copy), *header)) else "a comment"

    def _can_drop(self, copy: Run) -> bool:
        """Whether the copy can be deleted, with each of its uses changed to call the kept one."""
        renames = copy.function.scope.parameters != self._kept.function.scope.parameters
        uses = list(self._uses(copy))
        if any(shows_source(walk.tokens) for walk in {use.excerpt.walk for use in uses}):
            return False
        for use in uses:
            if not use.is_call or use.would_mistake(self._name):
                return False
            if renames and any(argument.star == "**" for argument in use.arguments):
                return False
        names = (self._name, copy.definition.name)
        is_shadowed = any(inner.name in names and inner.parent for inner in copy.source.facts.definitions)
        self._check_name_is_free(copy, self._name)
        # Inside a class, such a name would be mangled.
        return not is_shadowed and not self._name.startswith("__") and not self._lost_with(copy)

    def _check_name_is_free(self, copy: Run, name: str) -> None:
        facts = copy.source.facts
        is_bound = name in facts.global_names or facts.find(name) or facts.find("*")
        is_taken = is_bound or self._destination.has_taken(name)
        if copy.source.path != self._destination.path and is_taken:
            raise Declined(f"{name} may already mean something in {copy.source.path}")

    def _uses(self, copy: Run) -> Iterator[Use]:
        in_file = (run for run in self._actions if run.source is copy.source)
        going = [run for run in in_file if self._actions[run] is not MergeAction.KEEP]
        return uses_of(copy, going)

    def _redirect(self, copy: Run, use: Use) -> None:
        names = dict(zip(copy.function.scope.parameters, self._kept.function.scope.parameters, strict=True))
        self._edits.add(copy.source, use.excerpt.replace(use.occurrence.node, self._name))
        for keyword in filter(None, (argument.keyword for argument in use.arguments)):
            if keyword.value in names:
                self._edits.add(copy.source, use.excerpt.replace(keyword, names[keyword.value]))

    def _delegate(self, copy: Run) -> None:
        """Replace the copy's body with a call of the kept function."""
        flags, source = copy.definition.flags, copy.source
        ours, theirs = (all_parameters(run.function.node.params) for run in (self._kept, copy))
        keyword_only = [parameter.name.value for parameter in copy.function.node.params.kwonly_params]
        arguments = [
            f"{kept.name.value}={own.name.value}"
            if own.name.value in keyword_only
            else f"{own.star}{own.name.value}"
            for kept, own in zip(ours, theirs, strict=True)
        ]
        is_method = copy.definition.parent != MODULE_INDEX
        if flags & Flags.GENERATOR and flags & Flags.ASYNC:
            raise Declined("an async generator cannot hand its work to another")
        name = self._name
        if name == copy.definition.name:
            name = f"_shared_{name.lstrip('_')}" if name.startswith("_") else f"_{name}"
        if not is_method and name in copy.function.scope.parameters:
            raise Declined(f"{copy.name} has a parameter named {name}")
        head = f"{arguments.pop(0)}.{name}" if is_method else name
        keyword = "await " if flags & Flags.ASYNC else "yield from " if flags & Flags.GENERATOR else ""
        head, tail = keyword + head, ""
        nodes = (statement.node for statement in copy.flattened())
        if any(isinstance(node, cst.Return) and node.value is not None for node in nodes):
            head, tail = (f"return ({head}", ")") if flags & Flags.GENERATOR else (f"return {head}", "")
        call = bracketed(
            source, self._destination.style, source.indent(copy.first_line), head, arguments, tail
        )
        self._edits.add(source, overwrite(source, first_line_with_comments(copy), copy.last_line, call))
        if source.path != self._destination.path:
            self._check_name_is_free(copy, name)
            imported = name if name == self._name else f"{self._name} as {name}"
            self._edits.import_name(source.path, self._destination.imports[source.path], imported)


def _content_words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.lower()) if word not in _ARTICLES}


def _comments_above(run: Run) -> list[str]:
    lines, first = run.source.lines, run.definition.start_line
    top = first
    while (
        top > 1
        and lines[top - 2].lstrip().startswith("#")
        and run.source.indent(top - 1) == run.source.indent(first)
    ):
        top -= 1
    return [] if top == 1 else [line.strip() for line in lines[top - 1 : first - 1]]
