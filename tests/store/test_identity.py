import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweeper.records import SkippedFile
from sweeper.store.database import open_reader, open_writer
from sweeper.store.identity import Mark, Shape, match, mint, shape_of
from sweeper.store.proposals import load_proposals
from sweeper.store.runs import start_run
from sweeper.store.sweeps import identify, record_findings
from tests.support.backlogs import Backlog, finding
from tests.support.repos import commit_all, write_files


def group(*sites, kind="duplicate-function"):
    return shape_of(finding(*sites, kind=kind))


def block(*sites):
    return group(*sites, kind="duplicate-block")


PAIR = group("a.py:f:X", "b.py:g:X")


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        pytest.param(PAIR, group("a.py:f:Y", "c.py:h:Y"), False, id="rewritten as a copy of something else"),
        pytest.param(PAIR, block("a.py:f:X", "b.py:g:X"), False, id="another kind"),
        pytest.param(
            block("a.py:f:X", "a.py:f:X")._replace(live=False),
            block("a.py:f:Y", "a.py:f:Y"),
            False,
            id="another block where one once was",
        ),
        pytest.param(PAIR, group("a.py:f:X", "b.py:g:X", "c.py:h:X"), True, id="gains a copy"),
        pytest.param(group("a.py:f:X", "b.py:g:X", "c.py:h:X"), PAIR, True, id="loses a copy"),
        pytest.param(PAIR, group("a.py:f:Y", "b.py:g:Y"), True, id="both copies reformatted"),
        pytest.param(PAIR, group("c.py:f:X", "d.py:g:X"), True, id="both copies moved"),
    ],
)
def test_what_counts_as_the_same_proposal(old, new, same):
    assert match({0: new}, {"id": old}, lambda *_: True) == ({0: "id"} if same else {})


marks = st.builds(Mark, st.sampled_from(["a.py", "b.py"]), st.sampled_from("fg"), st.sampled_from("XYZ"))
shapes = st.builds(
    Shape,
    st.sampled_from(["dead-code", "duplicate-block"]),
    st.lists(marks, min_size=1, max_size=3).map(tuple),
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(shapes, max_size=12), st.data())
def test_ids_never_collide_and_survivors_keep_theirs(found, data):
    ids = mint(dict(enumerate(found)), ())
    assert len(set(ids.values())) == len(found)

    known = {ids[index]: shape for index, shape in enumerate(found)}
    survivors = data.draw(st.permutations(found))[: len(found) // 2]
    matched = match(dict(enumerate(survivors)), known, lambda *_: True)
    assert len(set(matched.values())) == len(survivors)
    assert all(sorted(known[matched[at]].marks) == sorted(shape.marks) for at, shape in enumerate(survivors))


def test_two_blocks_in_one_function_keep_their_own_ids(backlog):
    def twin(body, line):
        return finding(
            f"a.py:f:{body}:{line}", f"a.py:f:{body}:{line + 3}", kind="duplicate-block", title=body
        )

    backlog.sweep(twin("X", 1), twin("Y", 9))
    ids = backlog.column("id")
    backlog.sweep(twin("Y", 1))
    assert backlog.column("id") == ids
    assert backlog.column() == {"X": "gone", "Y": "ready"}


def test_fresh_databases_agree_on_ids_and_ranks_whatever_the_order(backlog, tmp_path):
    findings = [finding(f"{path}:{name}") for path in ("a.py", "b.py") for name in "fgh"]
    other = Backlog(backlog.root, tmp_path / "other.duckdb")
    backlog.sweep(*findings)
    other.sweep(*reversed(findings))
    query = "SELECT id, rank, home, title FROM backlog"
    assert len(backlog.rows(query)) == 6
    assert backlog.rows(query) == other.rows(query)


def test_a_file_that_is_renamed_and_edited_keeps_its_id(backlog):
    backlog.sweep(finding("a.py:f:X"))
    before = backlog.only()["id"]
    (backlog.root / "a.py").rename(backlog.root / "lib/z.py")
    commit_all(backlog.root)
    backlog.sweep(finding("lib/z.py:f:Y"))
    after = backlog.only()
    assert (after["id"], after["home"], after["newness"]) == (before, "lib/z.py", "persisting")


def test_a_move_that_git_cannot_see_keeps_the_id(backlog):
    backlog.sweep(finding("lib/c.py:f:X"))
    write_files(backlog.root, {"lib/c.py": None, "src/c.py": "rewritten = True\n"})
    backlog.sweep(finding("src/c.py:f:Y"))
    assert backlog.only()["newness"] == "persisting"


def test_the_same_import_in_another_file_is_another_proposal(backlog):
    backlog.sweep(finding("a.py:os", kind="unused-import", title="a"))
    write_files(backlog.root, {"a.py": "", "b.py": "import os\n"})
    backlog.sweep(finding("b.py:os", kind="unused-import", title="b"))
    assert backlog.column("newness") == {"a": "gone", "b": "new"}


def test_only_what_was_looked_for_can_go(backlog):
    backlog.sweep(
        finding("a.py:f", title="outside"),
        finding("lib/c.py:g", "a.py:g", kind="duplicate-function", title="across"),
        finding("lib/c.py:h", title="inside"),
    )
    backlog.sweep(kinds=("unused-import",))
    assert set(backlog.column().values()) == {"ready"}
    backlog.sweep(scope="lib")
    assert backlog.column() == {"outside": "ready", "across": "ready", "inside": "gone"}


def test_a_broken_file_closes_neither_its_own_findings_nor_those_it_names(backlog):
    backlog.sweep(*(finding(site, title=site) for site in ("a.py:own", "b.py:named", "b.py:other")))
    write_files(backlog.root, {"a.py": "def (: named\n"})
    backlog.sweep(skipped=[SkippedFile("a.py", "syntax error")])
    assert backlog.column() == {"a.py:own": "ready", "b.py:named": "ready", "b.py:other": "gone"}
    assert backlog.rows("FROM skipped_files") == [{"path": "a.py", "reason": "syntax error"}]


def test_a_broken_file_hides_only_what_vanished_when_it_broke(backlog):
    broken = [SkippedFile("a.py", "syntax error")]
    early, late = (finding(site, title=site) for site in ("b.py:early", "b.py:late"))
    backlog.sweep(early, late)
    write_files(backlog.root, {"a.py": "def (: early late\n"})
    backlog.sweep(late, skipped=broken)
    backlog.sweep(skipped=broken)
    assert backlog.column() == {"b.py:early": "ready", "b.py:late": "gone"}
    backlog.sweep(early, skipped=broken)
    backlog.sweep(skipped=broken)
    assert backlog.column() == {"b.py:early": "gone", "b.py:late": "gone"}


def test_a_shift_adds_no_history_and_the_finding_loads_back_whole(backlog):
    backlog.sweep(finding("a.py:f:X:2"))
    shifted = finding("a.py:f:X:5", evidence=("one", "two"))
    backlog.sweep(shifted)
    assert len(backlog.rows("FROM sightings")) == len(backlog.rows("FROM diff_checks")) == 1
    assert backlog.rows("SELECT start_line, code FROM sites") == [{"start_line": 5, "code": "a3 = 3\na4 = 4"}]
    with open_reader(backlog.db) as db:
        [proposal] = load_proposals(db)
        assert proposal.finding == shifted
        assert identify(db, [finding("a.py:other"), finding("a.py:f:X:9")]) == [None, proposal.id]


def test_replaced_rows_do_not_pile_up(backlog):
    for line in (1, 2, 3, 4):
        backlog.sweep(*(finding(f"a.py:f{n}::{line if n % 2 else 1}") for n in range(400)))
    [stored] = backlog.rows(
        "SELECT estimated_size AS rows FROM duckdb_tables() WHERE table_name = 'findings'"
    )
    assert len(backlog.rows("SELECT id FROM backlog")) == 400
    assert stored["rows"] <= 620


def test_a_jurors_finding_lasts_as_long_as_its_text(backlog):
    backlog.sweep()
    with open_writer(backlog.db, backlog.root) as db:
        raised = [
            record_findings(db, start_run(db, "review"), backlog.snapshot(), [idea])
            for idea in (
                finding("a.py:f:X:3", kind="semantic", title=t, checked=None) for t in ("first", "later")
            )
        ]
    assert raised[0] == raised[1]

    file = backlog.root / "a.py"
    file.write_text("\n\n" + file.read_text())
    backlog.sweep()
    assert [backlog.only()[name] for name in ("title", "status", "line")] == ["first", "open", 5]
    file.write_text(file.read_text().replace("a2 = 2", "a2 = 0"))
    backlog.sweep()
    assert backlog.only()["status"] == "gone"
