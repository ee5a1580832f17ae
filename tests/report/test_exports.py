import csv
import gzip
import io
import json
import re
from base64 import b64decode
from pathlib import Path
from urllib.parse import unquote

import duckdb
import jsonschema
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from typer.testing import CliRunner

from sweeper.cli import app
from sweeper.report import sarif
from sweeper.report.page import to_page
from sweeper.store.database import open_reader
from sweeper_analyzers.candidates import Site
from tests.support.backlogs import finding
from tests.support.repos import write_files

FORMATS = ["sarif", "markdown", "json", "csv", "parquet"]
SCHEMA = json.loads((Path(__file__).parent / "data" / "sarif-schema-2.1.0.json").read_bytes())


def run(backlog, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--db", str(backlog.db)], catch_exceptions=False)


def export(backlog, form):
    result = run(backlog, "export", form)
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes


def sarif_run(backlog):
    log = json.loads(export(backlog, "sarif"))
    jsonschema.Draft4Validator(SCHEMA).validate(log)
    [only] = log["runs"]
    return only


def ranked_ids(backlog):
    return [row["id"] for row in backlog.rows("SELECT id FROM backlog ORDER BY rank")]


def test_sarif_has_what_github_requires(backlog):
    log = sarif_run(backlog)
    rules = {rule["id"]: rule for rule in log["tool"]["driver"]["rules"]}
    for rule in rules.values():
        assert all(
            0 < len(rule[part]["text"]) <= 1024 for part in ("shortDescription", "fullDescription", "help")
        )
    assert len(log["results"]) == 4
    for result in log["results"]:
        assert result["ruleId"] in rules
        [location] = [each["physicalLocation"] for each in result["locations"]]
        uri = location["artifactLocation"]["uri"]
        assert uri.isascii() and not {" ", "#"} & set(uri)
        assert (backlog.root / unquote(uri)).is_file()
        assert location["region"].keys() == {"startLine", "startColumn", "endLine", "endColumn"}


def test_sarif_links_the_other_sites(backlog):
    [merge] = [result for result in sarif_run(backlog)["results"] if result["ruleId"] == "duplicate-function"]
    [other] = merge["relatedLocations"]
    assert other["physicalLocation"]["region"] == {
        "startLine": 7,
        "startColumn": 1,
        "endLine": 8,
        "endColumn": 44,
    }
    assert f"[shop/cart.py:7]({other['id']})" in merge["message"]["text"]


def test_sarif_text_makes_no_link_or_placeholder(backlog):
    [odd] = [result for result in sarif_run(backlog)["results"] if result["ruleId"] == "plug-in"]
    assert r"\[a\](1) {{0}}" in odd["message"]["text"]


def test_a_sarif_fingerprint_outlives_a_shift(unswept):
    unswept.sweep(finding("shop/cart.py:total::1"))
    [before] = sarif_run(unswept)["results"]
    write_files(unswept.root, {"shop/cart.py": "\n\n" + (unswept.root / "shop/cart.py").read_text()})
    unswept.sweep(finding("shop/cart.py:total::3"))
    [after] = sarif_run(unswept)["results"]
    assert after["locations"] != before["locations"]
    assert after["partialFingerprints"] == before["partialFingerprints"]
    assert "primaryLocationLineHash" not in after["partialFingerprints"]


def test_a_long_site_has_its_end_column(unswept):
    write_files(unswept.root, {"long.py": "def _f():\n" + "    print(1)\n" * 200 + "    return 'é'\n"})
    found = finding("long.py:_f")
    unswept.sweep(replace(found, candidate=replace(found.candidate, sites=(Site("long.py", 1, 202, "_f"),))))
    [result] = sarif_run(unswept)["results"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert (region["endLine"], region["endColumn"]) == (202, 15)


@pytest.mark.parametrize("form", FORMATS[:-1])
def test_no_text_export_holds_a_code_that_a_terminal_would_obey(unswept, form):
    path = "a\x1b[31m\x9b\u202e\r.py"
    write_files(unswept.root, {path: "_f = 1\n"})
    unswept.sweep(finding(f"{path}:_f"))
    text = export(unswept, form).decode().replace("\r\n", "\n")
    assert "31m" in text and not set(text) & set("\x1b\x9b\u202e\r")


def test_exports_and_the_report_hold_no_credential(unswept):
    files = {"db.py": '_password = "hunter2-secret"\n', "local_settings.py": '_DSN = "plain-words"\n'}
    write_files(unswept.root, files)
    unswept.sweep(
        *(
            finding(
                f"{path}:_x",
                why=f"All pass {text.split(' = ')[1]}",
                diff=f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{text}+f({text.split()[-1]})\n",
            )
            for path, text in files.items()
        )
    )
    with open_reader(unswept.db) as db:
        packed = max(re.findall(rb"[A-Za-z0-9+/=]+", to_page([db.path])), key=len)
    texts = [
        gzip.decompress(b64decode(packed)),
        *(export(unswept, form) for form in ("sarif", "json", "csv")),
    ]
    for text in texts:
        assert b"All pass" in text and b"hunter2" not in text and b"plain-words" not in text


def test_sarif_keeps_the_best_within_githubs_limits(backlog, monkeypatch):
    monkeypatch.setattr(sarif, "MAX_RESULTS", 2)
    monkeypatch.setattr(sarif, "MAX_LOCATIONS", 1)
    results = sarif_run(backlog)["results"]
    assert [(each["properties"]["rank"], each["relatedLocations"]) for each in results] == [(1, []), (2, [])]
    assert "best 2 of 4" in run(backlog, "export", "sarif").stderr


def test_markdown_counts_and_keeps_text_as_text(backlog):
    markdown = export(backlog, "markdown").decode()
    assert "| **All** | 4 | 1 | 1 | 39 |" in markdown
    html = MarkdownIt().enable("table").render(markdown)
    assert "Escalated" in html
    assert "&lt;img src=x" in html
    assert not any(live in html for live in ("<img", "<a ", "<strong>b", "@team", "\x1b"))


def test_json_holds_sites_and_diffs(backlog, hostile):
    proposals = json.loads(export(backlog, "json"))["proposals"]
    assert [each["id"] for each in proposals] == ranked_ids(backlog)
    assert [site["symbol"] for site in proposals[0]["sites"]] == ["total", "add_up"]
    assert proposals[0]["diff"].startswith("--- a/shop/cart.py")
    assert hostile in [each["title"] for each in proposals]


def test_csv_holds_no_formula(backlog, hostile):
    content = export(backlog, "csv")
    assert content.startswith(b"\xef\xbb\xbfrank,")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [row["id"] for row in rows] == ranked_ids(backlog)
    assert rows[0]["sites"] == "shop/cart.py:2-3; shop/cart.py:7-8"
    assert "'" + hostile.replace("\x1b", "\\x1b") in [row["title"] for row in rows]


def test_parquet_keeps_types(backlog, tmp_path):
    path = tmp_path / "it's.parquet"
    assert run(backlog, "export", "parquet", "--output", path).exit_code == 0
    rows = duckdb.execute(
        "SELECT id, sites[1].start_line, first_seen FROM read_parquet(?)", [str(path)]
    ).fetchall()
    expected = backlog.rows("SELECT id, line, first_seen FROM backlog ORDER BY rank")
    assert rows == [tuple(row.values()) for row in expected]


@pytest.mark.parametrize("form", FORMATS)
def test_an_empty_backlog_exports(empty, form):
    assert export(empty, form)


def test_an_empty_sarif_run_has_results_so_that_alerts_close(empty):
    assert sarif_run(empty)["results"] == []


def test_saved_output_never_counts_as_a_use_of_the_code_it_names(backlog):
    before = backlog.snapshot().digest
    for form, suffix in zip(FORMATS, ["sarif", "md", "json", "csv", "parquet"], strict=True):
        assert run(backlog, "export", form, "--output", backlog.root / f"debt.{suffix}").exit_code == 0
    assert run(backlog, "export", "sarif", "--output", backlog.root / "sarif.json").exit_code == 0
    assert run(backlog, "report", "--output", backlog.root / "docs" / "debt.html").exit_code == 0
    assert backlog.snapshot().digest == before


@pytest.mark.parametrize(("name", "message"), [("sweeper.duckdb", "is the database"), (".", "Cannot write")])
def test_a_bad_output_path_costs_nothing(backlog, name, message):
    before = backlog.db.read_bytes()
    result = run(backlog, "export", "json", "--output", backlog.db.parent / name)
    assert (result.exit_code, backlog.db.read_bytes()) == (1, before)
    assert message in result.stderr
