import ast
from collections import Counter

import pytest

from sweeper.calibration.items import item_of
from sweeper.calibration.labels import STARTER, Verdict, read_labels, starter_set
from sweeper.errors import SweeperError
from sweeper.jury.docket import build_case
from sweeper.jury.workspace import Workspace
from sweeper.progress import Progress
from sweeper.survey import Survey
from sweeper_analyzers.candidates import Kind
from tests.support.surveys import InlineEngine

CSV = "id,label,category\n0a1b,good,\n2c3d,bad,hook\n"
VERDICTS = [Verdict(id="0a1b", label=True), Verdict(id="2c3d", label=False, category="hook")]
TOML = (STARTER / "semantic.toml").read_text(encoding="utf-8")


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_labels(tmp_path / name)


def test_the_starter_set_is_large_balanced_and_real_code():
    examples = starter_set()
    counts = Counter((example.kind, example.label) for example in examples)
    assert len({example.name for example in examples}) == len(examples) >= 100
    assert all(counts[kind, True] == counts[kind, False] > 0 for kind in Kind)
    for example in examples:
        assert example.category
        assert example.note
        for site in example.sites:
            ast.parse(example.files[site.path])
            assert site.symbol.rpartition(".")[2] in example.files[site.path]


def test_no_docket_gives_its_label_away_and_the_gate_refutes_only_bad_examples(tmp_path):
    def make_survey(snapshot, settings):
        return Survey(snapshot, settings, InlineEngine(), tmp_path, Progress())

    refuted = set()
    for example in starter_set():
        item = item_of(example, tmp_path, make_survey)
        workspace = Workspace.of(item.survey.snapshot)
        assert all(path in workspace for path in example.files)
        case = build_case(item.finding, workspace)
        shown = "\n".join([case.claim, case.exhibits, *example.files.values()])
        assert not any(secret in shown for secret in (example.name, example.category, example.note))
        refuted |= {(example.label, each.rule) for each in item.finding.refutations}
    assert refuted == {(False, 1), (False, 2), (False, 8)}


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r").rstrip(),
        CSV.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CSV.replace(",", ";"),
        "Labels, March\n\n" + CSV.replace("\n", "\n,,\n"),
        '"Title"," ID ","Label","Category"\n"a, ""b""\nc", 0A1B , Yes\nd,2c3d,FALSE,Hook\ne,4e5f,,\n',
        CSV + CSV,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, "labels.CSV", content) == VERDICTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_examples_read_the_same_however_they_were_saved(tmp_path, encoding):
    saved = TOML.replace('"semantic"', '"Semantic"').replace("\n", "\r\n").encode(encoding)
    assert read(tmp_path, "labels.toml", saved) == read_labels(STARTER / "semantic.toml")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no header"),
        ("a.csv", "id,label\n0a1b,\n", "labels nothing"),
        ("a.csv", CSV + "4e5f,maybe\n", "line 4: 'maybe' is no label"),
        ("a.csv", CSV + "0a1b,bad\n", "line 4: 0a1b is both"),
        ("a.csv", CSV + ",bad\n", "has no id"),
        ("a.csv", CSV + '"4e5f,bad\n6a7b,good\n', "quotes"),
        ("a.csv", "id,label,label\n", "two columns"),
        ("a.xlsx", "PK", "not a label file"),
        ("a.toml", TOML.replace('"semantic"', '"semantics"'), "proposals.kind"),
        ("a.toml", "", "`proposals` is missing"),
        ("a.toml", TOML.replace("label =", "lable =", 1), "did you mean"),
        ("a.toml", TOML.replace("end_line = 2", "end_line = 900", 1), "names lines 1-900"),
        ("a.toml", TOML.replace('"tags/merge.py" =', '"other.py" ='), "not among its files"),
        ("a.toml", TOML.replace("tags/merge.py", "../merge.py"), "not a path from the root"),
    ],
    ids=range(14),
)
def test_a_mistake_is_named(tmp_path, name, content, cause):
    with pytest.raises(SweeperError, match=cause):
        read(tmp_path, name, content)
