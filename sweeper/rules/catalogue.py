"""The numbered non-negotiables, as people and models read them."""

from enum import IntEnum

RAN_RULE = 0
"""Code that ran is not dead. It applies only with coverage data, so no patch or model is held to it."""


class Rule(IntEnum):
    TWO_SITES = 1
    CONFIG_OVERLAP = 2
    SAME_MEANING = 3
    NO_GROWTH = 4
    KEEPS_PROMISE = 5
    PUBLIC_NAMES = 6
    STILL_LOADS = 7
    HANDS_OFF = 8
    TESTS_PASS = 9


RULE_TEXTS: dict[int, str] = {
    Rule.TWO_SITES: "A consolidation replaces at least two sites.",
    Rule.CONFIG_OVERLAP: "Shared configuration has most of its values in common.",
    Rule.SAME_MEANING: (
        "Merged code means the same at each site: its free names resolve to the same things,"
        " and it shares no state that was separate."
    ),
    Rule.NO_GROWTH: "A patch adds no net production code.",
    Rule.KEEPS_PROMISE: (
        "A patch does what its proposal promised: these files only, these lines fewer,"
        " and the finding is gone on a rescan."
    ),
    Rule.PUBLIC_NAMES: "No public name or signature is lost without approval.",
    Rule.STILL_LOADS: (
        "No new syntax error, unresolved name or import cycle, and no new import between separately"
        " installed packages, or between a package and a standalone script."
    ),
    Rule.HANDS_OFF: (
        "Generated, vendored, migration and protected files stay untouched,"
        " and so do unrelated bytes and comments."
    ),
    Rule.TESTS_PASS: "Tests that passed still pass, and none is lost but with the only code that it tests.",
}
