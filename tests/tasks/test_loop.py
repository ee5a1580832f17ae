import json
import shutil

from typer.testing import CliRunner

from sweeper.cli import app
from tests.support.backlogs import Backlog
from tests.support.batches import branches, query, sweeper
from tests.support.repos import commit_all, make_repo, run_git, write_files
from tests.support.shops import HEADER, LABELS, TOTAL, TOTALS, sales


def id_of(root, symbol):
    [(key,)] = query(root, f"SELECT proposal_id FROM sites WHERE symbol = '{symbol}'")
    return key


def state(root, key):
    [row] = query(root, f"SELECT status, patch_model FROM proposals WHERE id = '{key}'")
    return row


def data(*words):
    return json.loads(CliRunner().invoke(app, [*words, "--format", "json"], catch_exceptions=False).stdout)


def test_tasks_in_a_row_ship_together_and_no_edit_is_lost(root):
    totals, labels = id_of(root, "cart_total"), id_of(root, "cart_label")
    task = data("next", totals[:4])
    for site in task["sites"]:
        assert site["before"] + site["code"] + site["after"] in sales() and TOTAL in site["code"]
    assert len(task["differences"]) == 1 and "+def " in task["draft"]["diff"]
    assert task["commands"]["submit"] == f"sweeper submit {totals}"

    write_files(root, {"shop/sales.py": sales(**TOTALS)})
    assert "with no doubts" in sweeper("submit", totals)
    assert f"# Task {labels}" in sweeper("next")
    write_files(root, {"shop/sales.py": sales(**TOTALS, **LABELS)})
    assert f"Left out what was submitted for {totals}" in sweeper("submit", labels)

    mine = HEADER.replace("Selling", "My own words")
    write_files(root, {"shop/sales.py": sales(**TOTALS, **LABELS, header=mine)})
    assert data("next", "--restore") is None
    assert (root / "shop/sales.py").read_text() == sales(header=mine)

    # Both the patches and the yes outlive a change to other lines of their file.
    sweeper("approve", "--path", "shop/sales.py")
    longer = f"# Licence.\n{mine}"
    write_files(root, {"shop/sales.py": sales(header=longer)})
    commit_all(root)
    sweeper("sweep")
    assert state(root, totals) == state(root, labels) == ("ready", "submitted")
    sweeper("batch")
    [branch] = branches(root)
    assert run_git(root, "show", f"{branch}:shop/sales.py") + "\n" == sales(**TOTALS, **LABELS, header=longer)


def test_patches_that_change_one_import_ship_together(root):
    def old(*names):
        imports = f"from math import {', '.join(sorted(['pi', *names]))}\n"
        first, last = (
            f"\n\ndef my_{name}(x):\n    return {name}(x), os.sep\n" * (name in names)
            for name in ("cos", "sin")
        )
        return "import os\n" * bool(names) + f"{imports}{first}\n\ndef used():\n    return pi\n{last}"

    write_files(root, {"shop/old.py": old("cos", "sin")})
    commit_all(root)
    sweeper("sweep")
    keys = [id_of(root, "my_cos"), id_of(root, "my_sin")]
    for key, left in zip(keys, ["sin", "cos"], strict=True):
        write_files(root, {"shop/old.py": old(left)})
        sweeper("submit", key)
        sweeper("next", "--restore")
    sweeper("approve", *keys)
    sweeper("batch")
    [branch] = branches(root)
    assert run_git(root, "show", f"{branch}:shop/old.py") + "\n" == old()

    write_files(root, {"shop/old.py": old("sin")})
    commit_all(root)
    sweeper("sweep")
    assert state(root, keys[1])[1] == "submitted"


def test_submit_names_what_an_edit_leaves_unused(root):
    start = "import os\n\nSEP = 1\n\n\ndef used():\n    return SEP\n"
    write_files(root, {"shop/old.py": f"{start}\n\ndef weigh():\n    return os.sep\n"})
    commit_all(root)
    sweeper("sweep")
    write_files(root, {"shop/old.py": start})
    assert "shop/old.py:1: Your edit leaves `os` unused." in sweeper("submit", id_of(root, "weigh"))
    write_files(root, {"shop/old.py": start.removeprefix("import os\n\n")})
    assert data("submit", id_of(root, "weigh"))["left_unused"] == []


def test_a_patch_may_add_a_module_and_ships_while_it_is_still_in_the_tree(root):
    key = id_of(root, "cart_total")
    header = HEADER.replace("CURRENCY", "from shop.money import gross\n\nCURRENCY")
    files = {
        "shop/money.py": f"def gross(items):\n{TOTAL}    return total\n",
        "shop/sales.py": sales(total="    total = gross(items)\n", header=header),
    }
    write_files(root, files)
    status = run_git(root, "status", "--porcelain")
    result = data("submit", key)
    assert (result["files"], result["doubts"], result["status"]) == (sorted(files), [], "open")
    assert run_git(root, "status", "--porcelain") == status
    sweeper("approve", key)
    sweeper("batch")
    [branch] = branches(root)
    assert run_git(root, "show", f"{branch}:shop/money.py") + "\n" == files["shop/money.py"]

    write_files(root, {"shop/money.py": files["shop/money.py"] + "# Not submitted.\n"})
    assert "uncommitted edits in shop/money.py" in sweeper("next", "--restore")
    assert (root / "shop/sales.py").read_text() == files["shop/sales.py"]
    write_files(root, files)
    sweeper("next", "--restore")
    assert run_git(root, "status", "--porcelain", "shop") == ""


def test_a_doubt_is_stored_and_a_broken_rule_is_not(root, tmp_path):
    key = id_of(root, "cart_total")
    assert "no edit to submit" in sweeper("submit", key, code=1)
    merged = sales(**TOTALS)
    for files, fault in [
        ({"shop/sales.py": merged.replace("Hello", "Hi")}, "Rule 8: line"),
        ({"shop/sales.py": merged, "shop/notes.py": "x = 1\n"}, "shop/notes.py has nothing to do"),
        ({"shop/sales.py": merged + "def (", "shop/notes.py": None}, "no longer parses"),
    ]:
        write_files(root, files)
        assert fault in sweeper("submit", key, code=3)
    assert state(root, key) == ("open", None)

    write_files(root, {"shop/sales.py": merged.replace("price > 0", "price >= 0")})
    assert "item.price >= 0" in sweeper("submit", key)
    diff = run_git(root, "diff", "--no-prefix").replace(">= 0", "> 0").replace("\n", "\r\n")
    write_files(tmp_path, {"merge.diff": diff, "other.diff": diff.replace("total = 0", "total = 5")})
    assert data("submit", key, "--patch", str(tmp_path / "merge.diff"))["doubts"] == []
    assert "does not apply to HEAD" in sweeper("submit", key, "--patch", tmp_path / "other.diff", code=1)
    sweeper("submit", key, "--withdraw")
    assert state(root, key) == ("open", None)


def test_a_patch_is_taken_after_a_sweep_of_the_edited_tree(root):
    key = id_of(root, "cart_total")
    write_files(root, {"shop/sales.py": sales(**TOTALS)})
    sweeper("sweep")
    assert "Sweeping HEAD first" in sweeper("submit", key)
    assert state(root, key) == ("open", "submitted")


def test_a_skipped_task_stays_in_the_backlog(root):
    first = data("next")["id"]
    assert data("next", "--skip", first)["id"] != first
    assert data("next", "--path", "shop/old.py") is None
    assert state(root, first) == ("open", None)


def test_a_name_and_its_yes_reach_another_database_and_the_branch(root):
    key = id_of(root, "cart_total")
    assert "greeting is taken" in sweeper("approve", key, "--name", "greeting", code=1)
    sweeper("submit", key, "--name", "_first_try")
    sweeper("approve", key, "--name", "_gross")
    assert state(root, key) == ("ready", "named")
    write_files(root, {"shop/sales.py": sales(header=f"# Licence.\n{HEADER}")})
    commit_all(root)
    shutil.rmtree(root / ".sweeper")
    sweeper("sweep")
    sweeper("batch")
    [branch] = branches(root)
    assert run_git(root, "show", f"{branch}:shop/sales.py").count("_gross(items)") == 3


def test_triage_asks_once_about_alike_removals_and_takes_a_name(root):
    def triage(answers, *options):
        return CliRunner().invoke(app, ["triage", *options], input=answers, catch_exceptions=False).output

    assert "[3/3] Remove" in triage("e\ns\ns\ns\n", "--path", "shop/old.py")
    shown = triage("a\n", "--path", "shop/old.py")
    assert "[1/1] 3 dead-code removals in shop/old.py" in shown and shown.count("is ready") == 3
    assert "would hide the built-in" in triage("n\nsum\nn\n_shared\nq\n")
    assert query(root, "SELECT status FROM proposals WHERE patch_model = 'named'") == [("ready",)]


def test_the_table_folds_removals_and_counts_weak_proposals(root):
    [(weak,)] = query(root, "SELECT count(*) FROM backlog WHERE strength < 0.5")
    table = sweeper("backlog")
    assert "and 2 more in this file" in table and f"and {weak} weaker" in table
    assert sweeper("backlog", "--all").count("shop/") == 5


def test_the_skill_is_installed_and_an_edited_one_is_kept(root):
    place = root / ".claude/skills/sweeper/SKILL.md"
    write_files(root, {place: "Mine.\n"})
    sweeper("skill", "--install")
    assert place.read_text() == (root / ".agents/skills/sweeper/SKILL.md").read_text() == sweeper("skill")
    assert place.with_name("SKILL.md.1.bak").read_text() == "Mine.\n"


def test_a_patch_may_delete_a_file_and_keeps_crlf_and_a_bom(tmp_path, monkeypatch):
    def saved(files):
        return {path: text and "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()}

    copy = f"def gross(items):\n{TOTAL}    return total\n"
    files = {
        "shop/__init__.py": "",
        "shop/cart prices.py": "from shop.copy import gross\n\nprint(gross([]))\n",
        "shop/main.py": "from shop.money import gross\n\nprint(gross([]))\n",
        "shop/copy.py": copy,
        "shop/money.py": copy,
    }
    root = make_repo(tmp_path, saved(files))
    monkeypatch.chdir(root)
    sweeper("sweep")
    [(key,)] = query(root, "SELECT id FROM backlog WHERE kind = 'duplicate-function'")
    edits = saved({"shop/copy.py": None, "shop/cart prices.py": files["shop/main.py"]})
    write_files(root, edits)
    assert data("submit", key)["files"] == sorted(edits)
    write_files(tmp_path, {"merge.diff": run_git(root, "diff")})
    sweeper("next", "--restore")
    assert run_git(root, "status", "--porcelain") == ""
    assert data("submit", key, "--patch", str(tmp_path / "merge.diff"))["stored"]
    sweeper("approve", key)
    sweeper("sweep")
    sweeper("batch")
    [branch] = branches(root)
    run_git(root, "checkout", "-q", branch)
    assert not (root / "shop/copy.py").exists()
    assert (root / "shop/cart prices.py").read_bytes() == edits["shop/cart prices.py"].encode()


def test_a_ruling_on_the_draft_does_not_ship_a_submitted_patch(root):
    key = id_of(root, "cart_total")
    [(title,)] = query(root, f"SELECT title FROM proposals WHERE id = '{key}'")
    Backlog(root).add("rulings", title, outcome="upheld")
    assert state(root, key) == ("ready", None)
    write_files(root, {"shop/sales.py": sales(**TOTALS)})
    assert data("submit", key)["status"] == "open"
