"""The shipping policy alone, on rows of facts."""

from itertools import product
from pathlib import Path

import duckdb
import pytest

from sweeper.store import schema

POLICY = next((Path(schema.__file__).parent / "views").glob("*_shipping.sql")).read_text()
PLAIN = {
    **dict.fromkeys(["has_patch", "check_passed", "is_verified", "only_removes"], True),
    **dict.fromkeys(["gate_refuted", "is_protected", "was_closed", "has_doubts", "doubts_answered"], False),
    **dict.fromkeys(["loses_public_names", "by_model", "adds_names", "proven", "approved"], False),
    "jury_configured": False,
    "strength": 0.5,
    "ruling": None,
}
JURY = {"jury_configured": True}
UPHELD = JURY | {"ruling": "upheld"}


def held_by(*cases):
    columns = {name: [case.get(name, default) for case in cases] for name, default in PLAIN.items()}
    facts = ", ".join(f"unnest(${name}{'::VARCHAR[]' * (name == 'ruling')}) AS {name}" for name in PLAIN)
    query = f"WITH shipping_facts AS (SELECT {facts}) SELECT held_by FROM (\n{POLICY})"
    with duckdb.connect() as connection:
        return [reason for (reason,) in connection.execute(query, columns).fetchall()]


@pytest.mark.parametrize(
    ("patch", "without_jury", "before_ruling", "upheld"),
    [
        ({}, None, "no-ruling", None),
        ({"proven": True}, None, None, None),
        ({"only_removes": False}, None, "no-ruling", None),
        ({"strength": 0.49, "proven": True}, "weak", "weak", None),
        ({"adds_names": True}, "new-name", "new-name", None),
        ({"loses_public_names": True}, "public-name", "public-name", None),
        ({"by_model": True}, "model-written", "model-written", None),
        ({"has_doubts": True, "proven": True}, "doubts", "doubts", "doubts"),
        ({"has_doubts": True, "doubts_answered": True}, "doubts", "doubts", None),
        ({"has_doubts": True, "doubts_answered": True, "only_removes": False}, "doubts", "doubts", "doubts"),
    ],
)
def test_the_shipping_table(patch, without_jury, before_ruling, upheld):
    assert held_by(patch, patch | JURY, patch | UPHELD) == [without_jury, before_ruling, upheld]
    assert held_by(patch | {"approved": True}, patch | {"ruling": "rework", "by_model": False}) == [
        None,
        "objection",
    ]


def test_what_no_yes_lifts():
    obstacles = {
        "gate": {"gate_refuted": True},
        "no-patch": {"has_patch": False},
        "failed-check": {"check_passed": False},
        "dismissal": {"is_protected": True},
        "closed-pr": {"was_closed": True},
        "unverified": {"is_verified": False},
    }
    yes = UPHELD | {"approved": True, "proven": True}
    assert held_by(*(yes | facts for facts in obstacles.values())) == list(obstacles)


def test_no_mix_of_facts_ships_an_unanswered_doubt_without_a_person():
    flags = ["only_removes", "by_model", "proven", "jury_configured", "doubts_answered", "adds_names"]
    cases = [
        {"has_doubts": True, "ruling": ruling, **dict(zip(flags, values, strict=True))}
        for ruling in (None, "upheld", "rework", "refuted", "escalated")
        for values in product([False, True], repeat=len(flags))
    ]
    shipped = [case for case, reason in zip(cases, held_by(*cases), strict=True) if reason is None]
    assert shipped
    assert all(case["only_removes"] and case["doubts_answered"] and case["ruling"] for case in shipped)
