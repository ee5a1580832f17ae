import csv
import io
import json
import subprocess
import sys

import pytest

from sweeper.store.database import open_writer
from sweeper.store.querying import saved_queries
from sweeper.store.schema import view_names
from tests.support.backlogs import check, finding
from tests.support.repos import write_files

HOSTILE = "=cmd() [bold]\x1b[2J\x9b'é"


@pytest.fixture
def swept(backlog):
    write_files(backlog.root, {"CODEOWNERS": "lib/ @Org/lib\n"})
    findings = [
        finding("a.py:f", "lib/c.py:f", kind="duplicate-function", title="twins", checked=check(lines=30)),
        finding("b.py:g", title=HOSTILE, why=HOSTILE, evidence=("No use anywhere",), proven=True),
        finding("lib/c.py:h", title="gated", refuted=[8]),
        finding("b.py:public", kind="unused-public", title="public"),
    ]
    backlog.sweep(*findings[:-1], jury=True)
    backlog.sweep(*findings, jury=True)
    return backlog


def test_backlog_filters(swept, cli):
    def titles(*filters):
        return {row["title"] for row in json.loads(cli("backlog", "--format", "json", *filters).stdout)}

    assert titles() == {"twins", HOSTILE, "public"}
    assert titles("--kind", "dead-code", "--kind", "unused-public") == {HOSTILE, "public"}
    assert titles("--path", "lib/") == titles("--path", "*/c.py") == titles("--owner", "org/lib") == {"twins"}
    assert titles("--path", "li") == set()
    assert titles("--status", "refuted") == {"gated"}
    assert titles("--new") == {"public"}
    best = cli("backlog", "--limit", "1")
    assert "a.py:1: twins" in best.stdout and "1 of 3" in best.stderr


def test_show_tells_the_whole_story(swept, cli):
    swept.add("opinions", "twins", juror="skeptic", family="x", verdict="reject", rule=3, reason="Only alike")
    swept.add("rulings", "twins", judge="some/judge", outcome="escalated", reason="Split")
    ids = swept.column("id")
    shown = cli("show", ids["twins"][:5]).stdout
    for part in ("lib/c.py:1-2  f", "skeptic (x): reject, rule 3", "Only alike", "some/judge: escalated"):
        assert part in shown
    for part in ("codemod: found no breach", "measured 30", "4.95  size", "rank 1", "\n-def f(): ...\n"):
        assert part in shown
    assert "Rule 8: breaks rule 8" in cli("show", ids["gated"]).stdout
    assert (
        "\x1b[31m-def f"
        in cli("show", ids["twins"], env={"FORCE_COLOR": "1", "TERM": "xterm"}, color=True).stdout
    )


def test_an_ambiguous_prefix_is_refused(backlog, cli):
    backlog.sweep(finding("a.py:f"), finding("a.py:g"))
    with open_writer(backlog.db, None) as db:
        db.execute("UPDATE findings SET proposal_id = 'abcd' || proposal_id")
    assert "More than one id" in cli("show", "abcd", exits=1).stderr


def test_a_rank_is_not_taken_for_the_start_of_an_id(backlog, cli):
    backlog.sweep(finding("a.py:f"))
    assert "not the rank" in cli("approve", backlog.only()["id"][0], exits=1).stderr
    assert not backlog.only()["approved"]


def test_text_stays_text(swept, cli):
    query = "SELECT title, -1 AS n FROM backlog WHERE proven"
    for arguments in (["backlog"], ["show", swept.column("id")[HOSTILE]], ["sql", query]):
        assert "=cmd() [bold]\\x1b[2J\\x9b'é" in cli(*arguments).stdout
    as_json = cli("sql", "--format", "json", query).stdout
    assert as_json.isascii() and json.loads(as_json) == [{"title": HOSTILE, "n": -1}]
    as_csv = cli("sql", "--format", "csv", query).stdout
    assert list(csv.reader(io.StringIO(as_csv))) == [["title", "n"], ["'=cmd() [bold]\\x1b[2J\\x9b'é", "-1"]]


def test_sql_gives_plain_json_for_any_type(backlog, cli):
    def answer(query, **options):
        return json.loads(cli("sql", "--format", "json", query, **options).stdout)

    query = (
        """SELECT 1.5 AS a, 'nan'::DOUBLE AS a, DATE '2020-01-02' AS d, '{"k": [1]}'::JSON AS j, [1] AS l"""
    )
    assert answer(query) == [{"a": 1.5, "a_": None, "d": "2020-01-02", "j": {"k": [1]}, "l": [1]}]
    assert answer("-", input="FROM backlog;\r\n") == []
    assert answer("PIVOT (SELECT 'x' AS k) ON k USING count(*)") == [{"x": 1}]


def test_sql_neither_writes_nor_reaches_other_files(backlog, cli):
    before = backlog.db.read_bytes()
    overwrite = f"COPY (SELECT 1) TO '{backlog.db}' (FORMAT csv, USE_TMP_FILE false)"
    for query, said in {
        "DELETE FROM runs": "only reads",
        "SELECT 1; DROP TABLE runs": "only reads",
        overwrite: "only reads",
        f"EXPLAIN ANALYZE {overwrite}": "only reads",
        f"PIVOT runs ON command; {overwrite}": "only reads",
        "ATTACH 'other.duckdb'": "only reads",
        "SET enable_external_access = true": "only reads",
        "FROM read_text('a.py')": "no other file",
        "FROM glob('*')": "no other file",
        "SELECT nope FROM backlog": '"nope" not found',
        "nope": "No saved query",
        "": "only reads",
    }.items():
        error = cli("sql", query, exits=1).stderr
        assert said in error and error.count("\n") == 1
    assert backlog.db.read_bytes() == before


def test_every_view_and_saved_query_runs(swept, cli):
    listed = cli("sql", "--list").stdout
    assert len(saved_queries()) >= 12
    answers = {
        query: json.loads(cli("sql", "--format", "json", query).stdout)
        for query in (*saved_queries(), *(f"FROM {view}" for view in view_names()))
    }
    assert all(name in listed for name in saved_queries())
    assert [row["title"] for row in answers["quick-wins"]] == [HOSTILE]
    assert [(row["owner"], row["lines_saved"]) for row in answers["FROM owners"]] == [
        ("@Org/lib", 30),
        (None, 6),
    ]
    assert [(row["directory"], row["proposals"]) for row in answers["FROM directories"]] == [(".", 3)]
    assert [(row["proposals"], row["new"]) for row in answers["FROM trend"]] == [(2, 2), (3, 1)]


def test_triage_saves_each_answer(swept, cli):
    swept.add("rulings", "twins", outcome="escalated")
    result = cli("triage", input="?\nd\nThey will diverge\nq\n")
    assert "-def f(): ..." in result.stdout and "[2/2]" in result.stderr
    assert swept.column("dismissed_because")["twins"] == "They will diverge"
    cli("triage", input="a\n")
    assert swept.column()["public"] == "ready"
    assert "Nothing waits" in cli("triage").stderr


def test_reading_imports_nothing_heavy(swept):
    code = f"""
import sys
from sweeper.cli import app
for arguments in (["backlog"], ["show", "{swept.column("id")["twins"]}"], ["sql", "by-kind"]):
    app(arguments, standalone_mode=False)
print(sorted({{"ray", "litellm", "libcst", "duckdb"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("['duckdb']\n")


def test_the_sweep_of_a_folder_reports_that_folder_alone(backlog, cli):
    inside = [finding("lib/c.py:f"), finding("a.py:g", "lib/c.py:g::7", kind="duplicate-function")]
    backlog.sweep(*inside, finding("b.py:outside", lines_saved=50, checked=None), finding("a.py:h"))
    summary = backlog.sweep(*inside, scope="lib")
    assert (summary.found, summary.backlog, summary.ready) == (2, 2, 2)
    assert sorted((row["home"], row["line"]) for row in summary.best) == [("lib/c.py", 1), ("lib/c.py", 7)]
    assert backlog.rows("SELECT proposals FROM trend") == [{"proposals": 4}] * 2
