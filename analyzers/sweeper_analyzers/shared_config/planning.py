"""Decides which of a group's values can go to a constant, and under what name."""

import re
from itertools import combinations

import msgspec

from sweeper_analyzers.candidates import Plan
from sweeper_analyzers.facts import DefKind, Flags
from sweeper_analyzers.link.modules import PyModule
from sweeper_analyzers.link.project import Project
from sweeper_analyzers.roles import Role
from sweeper_analyzers.semantic.frames import ChangeSource
from sweeper_analyzers.semantic.model import first
from sweeper_analyzers.semantic.names import AddName
from sweeper_analyzers.semantic.styles import style_for
from sweeper_analyzers.shared_config.fix_spec import HoistSpec, run_at
from sweeper_analyzers.shared_config.grouping import FEWEST_SHARED, ConfigGroup, Item
from sweeper_analyzers.words import shared_words, words_of

_FEWEST_HOISTED = 4
_BRIDGES = re.compile(r"six\b|__future__\.(?!annotations)")


def plan_hoisting(project: Project, group: ConfigGroup) -> tuple[Plan | None, str]:
    """A plan, or the reason that there is none."""
    members, module = group.members, group.members[0].module
    if module.role is not Role.PRODUCTION:
        return None, "a test often reads better with its values in view"
    if any(member.module is not module for member in members):
        return None, "the sites are in several files, and where the values belong is a design choice"
    if len({member.literals.callee for member in members}) > 1:
        return None, "the sites are not all written the same way"
    run = _longest_run(group)
    if len(run) < FEWEST_SHARED:
        return None, "sharing the values would change their order, or share a list or dict that each now owns"
    lines_fewer = len(members) * (len(run) - 1) - len(run) - 2
    if len(run) < _FEWEST_HOISTED or any(
        member.literals.end_line - member.literals.start_line < len(run) for member in members
    ):
        return None, "a shared constant would not make the file much shorter"
    symbols = tuple(dict.fromkeys(module.facts.symbol(member.literals.owner) for member in members))
    constant = _constant_name(members[0].literals.callee, symbols, module.stem)
    if constant in project.resolver.starred(module):
        return None, f"the name {constant} is taken"
    changes = [AddName(module), *(ChangeSource(module.first + member.literals.owner) for member in members)]
    if reason := first(change.blocked_by(project) for change in changes):
        return None, str(reason)
    if _may_be_data(project, module):
        return None, "the code may be read from its source, by something that does not follow **"
    if project.tree.top_package(module.path) in project.shared(_packages_for_python_2):
        return None, "the package may still run on Python 2, which does not allow ** there"
    callee, owners = members[0].literals.callee, [module.first + member.literals.owner for member in members]
    is_checked = bool(callee) and project.any_flagged(owners, Flags.ANNOTATED)
    spec = HoistSpec(module.path, constant, callee, symbols, run, style_for(project, module.path), is_checked)
    return Plan((module.path,), lines_fewer - is_checked, msgspec.msgpack.encode(spec)), ""


def _packages_for_python_2(project: Project) -> set[str]:
    return {
        project.tree.top_package(module.path)
        for module in project.modules.values()
        if module.role is Role.PRODUCTION
        and any(_BRIDGES.match(imported.target) for _, imported in module.imports)
    }


def _may_be_data(project: Project, module: PyModule) -> bool:
    """Whether it holds only values, and code that never imports it may parse it."""
    return (
        all(definition.kind is DefKind.VARIABLE for definition in module.facts.definitions[1:])
        and not project.usage.is_imported(module)
        and any("ast.literal_eval" in module.facts.qualified_names for module in project.modules.values())
    )


def _longest_run(group: ConfigGroup) -> tuple[Item, ...]:
    """Return the longest run of immutable items that every member has adjacent and in order."""
    items = group.members[0].literals.items
    usable = {
        item
        for item in group.shared
        if not re.search(r"[\[{]|(?!True|False|None)\b[^\W\d]", re.sub(r'\w*"[^"]*"', "", item[1]))
    }
    spans = combinations(range(len(items) + 1), 2)
    runs = (items[start:end] for start, end in spans if end - start >= FEWEST_SHARED)
    for run in sorted((run for run in runs if usable.issuperset(run)), key=len, reverse=True):
        if all(run_at(member.literals.items, run) is not None for member in group.members):
            return run
    return ()


def _constant_name(callee: str, symbols: tuple[str, ...], stem: str) -> str:
    callee, *module_of = (name.rpartition(".")[2] for name in (callee, *symbols))
    common = [word for word in shared_words(module_of) if word not in ("get", "init", "test")]
    subject = (words_of(callee) if callee != "dict" else []) or common or words_of(stem.rpartition("/")[2])
    return "_".join(["", *(word for word in subject if not word.startswith("default")), "defaults"]).upper()
