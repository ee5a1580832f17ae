import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from msgspec.structs import replace

from sweeper.config.analysis import PathSettings
from sweeper.config.settings import Settings
from sweeper.engine import open_engine
from sweeper.progress import Progress
from sweeper.repo.snapshot import take_snapshot
from sweeper.survey import Survey
from tests.support.debts import DEAD, OS, SIZE, copy, run
from tests.support.repos import commit_all, make_repo, run_git, write_files
from tests.support.sample import SAMPLE

STAMP = "def _stamp(name):\n    return '-'.join(reversed(name.split('.')))\n"
SPARE = "\n\ndef _spare(text):\n    return text.title()\n"
MAIN = """from app import backup, more, quota, stats

print(stats.folder_size, quota.disk_use, quota.space_used, backup.run, more.weigh, more.disk_use)
"""


FILES = {
    "app/__init__.py": "",
    "app/stats.py": "import json\n" + OS + SIZE + DEAD,
    "app/quota.py": OS + copy("disk_use"),
    "app/names.py": STAMP,
    "app/backup.py": "from app.names import _stamp\n\n\ndef run(path):\n    return _stamp(path) + '!'\n",
    "main.py": MAIN,
}
PASTE = {"app/more.py": OS + copy("weigh")}
ORPHAN = {"app/backup.py": "def run(path):\n    return path + '!'\n"}


def check(root, *options, base="main"):
    return run("check", root, "--base", base, *options)


def reported(root, *options, base="main"):
    result = check(root, "--format", "json", *options, base=base)
    findings = json.loads(result.stdout)["findings"]
    assert result.exit_code == (3 if findings else 0)
    return [f"{finding['path']}:{finding['symbol']}" for finding in findings]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    root = make_repo(tmp_path_factory.mktemp("check"), FILES)
    run("sweep", root)
    return root


@pytest.fixture
def root(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "repo")


OLD_DEBT = {
    "a copy is renamed, with its variables": {
        "app/quota.py": OS + copy("space_used").replace("total", "used").replace("item", "child")
    },
    "a copy moves to a new file": {"app/quota.py": None, "app/more.py": OS + copy("disk_use")},
    "every copy gets the same fix": {
        path: FILES[path].replace("    total = 0\n", "    total = 0\n    path = os.fspath(path)\n")
        for path in ("app/stats.py", "app/quota.py")
    },
    "dead code is renamed": {"app/stats.py": FILES["app/stats.py"].replace("_old_", "_former_")},
    "a module is split, and its debt renamed and edited": {
        "app/stats.py": OS + SIZE,
        "app/more.py": "import json\n" + DEAD.replace("_old_", "_former_").replace("< 0", "<= 0"),
    },
    "dead code is split in two": {
        "app/stats.py": FILES["app/stats.py"].replace(
            "    if shifted < 0:", "    return shifted\n\n\ndef _signed(shifted):\n    if shifted < 0:"
        )
    },
    "line ends change": {path: text.replace("\n", "\r\n") for path, text in FILES.items()},
}


@pytest.mark.parametrize("files", OLD_DEBT.values(), ids=OLD_DEBT)
def test_refactoring_old_debt_adds_none(root, files):
    write_files(root, files)
    assert reported(root, "--all") == []
    assert run("sweep", root, "--fail-on", "new").exit_code == 0


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param(PASTE, "app/more.py:weigh", id="a third copy"),
        pytest.param(
            {"app/quota.py": OS + copy("space_used") + copy("disk_use")},
            "app/quota.py:space_used",
            id="pasted above its original",
        ),
        pytest.param(
            {"app/quota.py": None, "app/more.py": OS + copy("weigh") + copy("disk_use")},
            "app/more.py:weigh",
            id="one copy moves and one is pasted",
        ),
        pytest.param(ORPHAN, "app/names.py:_stamp", id="left dead in an unchanged file"),
        pytest.param(
            {"app/stats.py": "import csv\n" + FILES["app/stats.py"]},
            "app/stats.py:csv",
            id="one more unused import",
        ),
        pytest.param(
            {"app/stats.py": FILES["app/stats.py"] + SPARE},
            "app/stats.py:_spare",
            id="written and never used",
        ),
    ],
)
def test_new_debt_is_named_by_check_and_by_fail_on_new(root, files, expected):
    write_files(root, files)
    # Whether a file that nothing imports is reported whole is for the analyzers to say.
    write_files(root, {"main.py": MAIN + "from app import names\n\nprint(names.__name__)\n"})
    assert reported(root) == reported(root) == [expected]
    swept = run("sweep", root, "--fail-on", "new")
    assert swept.exit_code == 3
    assert expected.partition(":")[2] in swept.stdout.partition("New since the last sweep")[2]


def test_a_public_function_is_debt_once_it_loses_its_last_user_and_not_before_it_has_one(root):
    public = "\n\ndef tidy(text):\n    return text.title()\n"
    write_files(root, {"app/names.py": STAMP + public})
    assert (reported(root), reported(root, "--all")) == ([], ["app/names.py:tidy"])
    write_files(root, {"main.py": MAIN + "from app.names import tidy\n\ntidy('')\n"})
    commit_all(root)
    write_files(root, {"main.py": MAIN})
    assert reported(root) == ["app/names.py:tidy"]
    write_files(root, {"app/names.py": STAMP, "app/quota.py": FILES["app/quota.py"] + public})
    assert reported(root) == ["app/quota.py:tidy"]


READER = """
def {}(source):
    word = ""
    source.advance()
    while source.char and not source.char.isspace() and source.char not in "()":
        word += source.char
        source.advance()
    return word
"""


def test_a_short_edited_copy_does_not_fail_for_the_paste_beside_it(tmp_path):
    root = make_repo(tmp_path, {"app/read.py": READER.format("tag"), "main.py": "from app import read\n"})
    edited = READER.format("term").replace("    source.advance()\n", "", 1)
    readers = READER.format("tag") + READER.format("keyword") + edited
    write_files(root, {"app/read.py": readers + "\nprint(tag, keyword, term)\n"})
    assert reported(root, "--all") == ["app/read.py:keyword", "app/read.py:term"]
    assert reported(root) == ["app/read.py:keyword"]


def test_dropping_an_old_python_passes_and_writing_code_for_it_does_not(tmp_path):
    project = '[project]\nname = "app"\nrequires-python = ">={}"\n'
    shim = "import sys\n\nif sys.version_info < (3, 9):\n    sys.path.append('old')\n"
    root = make_repo(tmp_path, {"pyproject.toml": project.format("3.8"), "main.py": shim})
    write_files(root, {"pyproject.toml": project.format("3.10")})
    assert (reported(root), reported(root, "--all")) == ([], ["main.py:"])
    write_files(root, {"main.py": shim + "\nif sys.version_info < (3, 7):\n    sys.argv.clear()\n"})
    assert reported(root) == ["main.py:"]


APPLICATION = {"pyproject.toml": "[tool.sweeper.analysis]\napplication = true\n"}
WEIGH_TEST = {
    "tests/test_it.py": "from app._weights import weigh\n\n\ndef test_it():\n    assert weigh('.')\n"
}
UNUSED_MODULE = {"app/_weights.py": OS + copy("weigh")}


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        pytest.param({}, UNUSED_MODULE, id="private"),
        pytest.param({}, UNUSED_MODULE | WEIGH_TEST, id="private and tested"),
        pytest.param(APPLICATION, {"app/weights.py": OS + copy("weigh")}, id="in an application"),
    ],
)
def test_a_paste_does_not_hide_in_a_module_that_the_program_never_imports(tmp_path, settings, files):
    root = make_repo(tmp_path, FILES | settings | {"app/quota.py": ""})
    write_files(root, files)
    assert reported(root) == [f"{next(iter(files))}:"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(UNUSED_MODULE, WEIGH_TEST, id="gains a test"),
        pytest.param(
            UNUSED_MODULE,
            {
                "app/_weights.py": None,
                "app/_weights/__init__.py": "",
                "app/_weights/a.py": OS + copy("weigh"),
            },
            id="becomes a package",
        ),
        pytest.param({"app/old.py": SPARE + "def (:\n"}, {"app/old.py": SPARE}, id="parses again"),
    ],
)
def test_an_old_unused_module_stays_old(tmp_path, before, after):
    root = make_repo(tmp_path, FILES | before)
    write_files(root, after)
    assert reported(root, "--all") == []


def test_only_the_branch_is_blamed_and_only_the_folder_asked_for(root):
    run_git(root, "checkout", "-qb", "feature")
    write_files(root, PASTE)
    commit_all(root)
    run_git(root, "checkout", "-q", "main")
    write_files(root, {"app/stats.py": OS + SIZE})
    commit_all(root)
    run_git(root, "checkout", "-q", "feature")
    assert reported(root) == ["app/more.py:weigh"]
    assert reported(root / "app/stats.py") == reported(root, base="HEAD") == []


def test_ignore_comments_and_dismissals_are_respected_without_a_database(root, monkeypatch):
    write_files(
        root,
        {"app/more.py": PASTE["app/more.py"].replace("(path):\n    t", "(path):  # sweeper: ignore\n    t")},
    )
    assert reported(root) == []

    monkeypatch.chdir(root)
    write_files(root, {**PASTE, "app/names.py": STAMP + SPARE})
    run("sweep")
    ids = [row["id"] for row in json.loads(run("backlog", "--format", "json").stdout)]
    run("dismiss", *ids, "--reason", "wanted")
    (root / ".sweeper/sweeper.duckdb").unlink()
    write_files(root, {"app/names.py": STAMP + SPARE.replace("_spare", "_extra")})
    assert reported(root) == []

    family = {"decision": "dismiss", "kind": "dead-code", "path": "app"}
    write_files(root, {".sweeper-decisions/decisions.jsonl": json.dumps(family)})
    assert reported(root) == ["app/more.py:weigh"]


def test_each_format_places_a_copy_and_names_its_original(root):
    write_files(root, {"app/a,b%.py": OS + copy("weigh") + "\nprint(weigh)\n"})
    assert "app/a,b%.py:3: weigh repeats 11 lines of disk_use at app/quota.py:3" in check(root).stdout
    annotation = check(root, "--format", "github").stdout
    assert annotation.startswith("::error file=app/a%2Cb%25.py,line=3,endLine=13,")
    assert "app/quota.py:3" in annotation

    log = json.loads(check(root, "--format", "sarif").stdout)
    schema = Path(__file__).parents[1] / "report/data/sarif-schema-2.1.0.json"
    jsonschema.validate(log, json.loads(schema.read_text("utf-8")))
    result = log["runs"][0]["results"][0]
    places = [*result["locations"], *result["relatedLocations"]]
    assert [place["physicalLocation"]["artifactLocation"]["uri"] for place in places] == [
        "app/a%2Cb%25.py",
        "app/quota.py",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="no such file name there")
def test_a_line_break_in_a_name_starts_no_new_line(root):
    write_files(root, {"app/a\n::b.py": OS + copy("weigh") + "\nprint(weigh)\n"})
    [line] = check(root).stdout.splitlines()
    assert line.startswith(r"app/a\n::b.py:3: weigh repeats")


def test_a_saved_report_does_not_bring_dead_code_back_to_life(root):
    write_files(root, ORPHAN)
    before = reported(root)
    for form in ("json", "sarif"):
        write_files(root, {f"{form}.json": check(root, "--format", form).stdout})
    assert reported(root) == before != []


def test_the_base_is_not_linked_again_after_a_sweep(root, monkeypatch):
    linked, find = [], Survey._find
    monkeypatch.setattr(Survey, "_find", lambda survey: linked.append(survey.snapshot) or find(survey))
    for number in range(12):
        write_files(root, {"run.sh": str(number)})
        assert reported(root) == []
    assert [snapshot.read("run.sh") for snapshot in linked] == list(map(str, range(12)))


def test_leaving_out_the_plans_changes_no_finding(tmp_path):
    snapshot = take_snapshot(make_repo(tmp_path, SAMPLE), PathSettings())

    def found(wants_plans):
        with open_engine(None) as engine:
            cache = tmp_path / str(wants_plans)
            survey = Survey(snapshot, Settings(), engine, cache, Progress(), wants_plans=wants_plans)
            return [
                replace(finding.candidate, plan=None, declined="") for finding in survey.findings.findings
            ]

    assert found(False) == found(True) != []


def test_it_loads_no_database_and_leaves_none(tmp_path):
    root = make_repo(tmp_path, FILES)
    write_files(root, ORPHAN)
    command = [sys.executable, "-X", "importtime", "-m", "sweeper", "check", root, "--base", "main"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 3
    assert "duckdb" not in done.stderr
    assert not (root / ".sweeper/sweeper.duckdb").exists()
    assert run_git(root, "status", "--porcelain") == "M app/backup.py"


def test_a_shallow_clone_is_mended_as_the_error_says(root, tmp_path):
    run_git(root, "checkout", "-qb", "feature")
    write_files(root, PASTE)
    commit_all(root)
    clone = tmp_path / "clone"
    run_git(tmp_path, "clone", "-q", "--depth=1", root.as_uri(), clone)
    advice = check(clone, base="origin/main").stderr.split("`")[1]
    run_git(clone, "fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    unrelated = check(clone, base="origin/main")
    assert unrelated.exit_code == 1 and "git fetch --unshallow" in unrelated.stderr

    subprocess.run(advice, shell=True, cwd=clone, check=True, capture_output=True)
    assert "use --base origin/main" in check(clone).stderr
    assert reported(clone, base="origin/main") == ["app/more.py:weigh"]


def test_a_partial_clone_is_mended_as_the_error_says(root, tmp_path):
    write_files(root, ORPHAN)
    commit_all(root)
    run_git(root, "config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    run_git(tmp_path, "clone", "-q", "--filter=blob:none", root.as_uri(), clone)
    advice = check(clone, base="HEAD^").stderr.split("`")[1]
    subprocess.run(advice, shell=True, cwd=clone, check=True, capture_output=True)
    assert len(reported(clone, base="HEAD^")) == 1


def test_a_first_commit_can_be_checked_and_a_broken_file_is_noted(tmp_path):
    root = make_repo(tmp_path, {"a.py": DEAD, "b.py": "def (:\n"}, commit=False)
    result = check(root, base="HEAD")
    assert "_old_rounding" in result.stdout and "b.py was not checked" in result.stderr


def test_fail_on_new_follows_refactoring_in_a_folder_without_git(tmp_path):
    write_files(tmp_path, FILES)
    assert run("sweep", tmp_path, "--fail-on", "new").exit_code == 3
    write_files(
        tmp_path, OLD_DEBT["a copy is renamed, with its variables"] | OLD_DEBT["dead code is renamed"]
    )
    assert run("sweep", tmp_path, "--fail-on", "new").exit_code == 0
    write_files(tmp_path, PASTE)
    assert run("sweep", tmp_path, "--fail-on", "new").exit_code == 3
