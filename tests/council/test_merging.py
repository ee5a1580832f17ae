"""The implementer on duplicates: what it may edit, how it mends, names and slips, and the record."""

import re

import pytest

from sweeper.store.batches import load_reviews
from sweeper.store.database import default_path, open_reader
from tests.support.benches import Desk
from tests.support.jurors import agreeable, full_bench, holdings, role_of, votes
from tests.support.model_server import ModelServer
from tests.support.repos import run_git

REPORT = """\
import json
import textwrap

from app.base import Report


class {name}(Report):
    def render(self, rows):
        lines = [self.title.upper()]
        for row in rows:
            cells = [str(cell).strip() for cell in row]
            if not any(cells):
                continue
            lines.append(", ".join(cells))
        {extra}
        lines.append(json.dumps(len(rows)))
        body = "\\n".join(lines)
        return textwrap.indent(body, "  ")
"""
FILES = {
    "app/__init__.py": "",
    "app/base.py": 'class Report:\n    title = "report"\n',
    "app/daily.py": REPORT.format(name="Daily", extra="lines.sort()"),
    "app/weekly.py": REPORT.format(name="Weekly", extra="del lines[40:]").replace("\n", "\r\n"),
    "main.py": "from app.daily import Daily\nfrom app.weekly import Weekly\n\n"
    "print(Daily().render([[1]]), Weekly().render([[2]]))\n",
}
SHARED = "".join(REPORT.splitlines(keepends=True)[7:]).format(extra="self.arrange(lines)")
HOOK = "\n    def arrange(self, lines):\n        raise NotImplementedError\n"
PLAN = "approve-ahpla"


def edit(path, first, last, text=""):
    return {"path": path, "first_line": first, "last_line": last, "text": text}


def merge(shared=SHARED, **more):
    """A new base class in a new module, with a method that each report overrides."""
    module = (
        f"import json\nimport textwrap\n\nfrom app.base import Report\n\n\nclass Table(Report):\n{shared}"
    )
    edits = [edit("app/table.py", 1, 0, module + HOOK)]
    for name, step in (("Daily", "lines.sort()"), ("Weekly", "del lines[40:]")):
        text = f"class {name}(Table):\n    def arrange(self, lines):\n        {step}\n"
        edits.append(edit(f"app/{name.lower()}.py", 7, 18, text))
    imports = [{"path": change["path"], "module": "app.table", "name": "Table"} for change in edits[1:]]
    return {"explanation": "One base class.", "edits": edits, "imports": imports, **more}


def writing(*replies, review=agreeable):
    waiting = list(replies)

    def script(request):
        if request.model == "writer":
            return waiting.pop(0)
        return review(request) if "A model wrote this patch" in request.text else agreeable(request)

    return script


def saying(verdict, outcome):
    def review(request):
        return holdings(request, outcome) if role_of(request) == "judge" else votes(request, verdict)

    return review


class Merges(Desk):
    def __init__(self, tmp_path, monkeypatch, files):
        super().__init__(tmp_path, monkeypatch, files)
        self.run("sweep", "--no-jury")
        [(self.id,)] = self.sql("SELECT id FROM backlog WHERE category = 'consolidation'")

    def seat(self, server, writer="writer", **bench):
        self.configure(full_bench(server, implementer=server.seat("anthropic", writer), **bench))

    def state(self, columns="status, patch_model"):
        return self.sql(f"SELECT {columns} FROM proposals WHERE id = '{self.id}'")[0]

    def ship(self):
        self.run("batch", "--all")
        run_git(self.root, "merge", "-q", run_git(self.root, "branch", "--list", "sweeper/dup*"))


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Merges(tmp_path, monkeypatch, FILES)


def test_a_doubt_drives_a_retry_and_the_merge_ships_with_a_new_module_and_tidy_imports(desk):
    with ModelServer(writing(merge(SHARED.replace(".strip()", ".rstrip()")), merge())) as server:
        desk.seat(server)
        desk.run("sweep")
    first, second = server.asked("writer")
    assert PLAN in first.text and "Common base Report, app/base.py:1-2" in first.text
    assert re.search(r"could not show(?s:.*)\n\+ .*rstrip", second.text)
    assert desk.state("status, patch_model, doubts") == ("ready", "anthropic/writer", [])
    [(tokens,)] = desk.sql("SELECT tokens FROM implementations")
    assert 0 < tokens < server.tokens
    desk.ship()
    expected = "from app.table import Table\n\n\nclass Weekly(Table):\n    def arrange(self, lines):\n"
    assert (desk.root / "app/weekly.py").read_bytes().startswith(expected.replace("\n", "\r\n").encode())
    assert "class Table(Report)" in (desk.root / "app/table.py").read_text()


def test_the_votes_on_record_are_those_on_the_patch_that_ships(desk):
    def review(request):
        if "An earlier patch was sent back" not in request.text:
            return saying("rework", "rework")(request)
        reply = agreeable(request)
        for vote in reply.get("votes", ()):
            vote["reason"] = "The second patch is right."
        return reply

    with ModelServer(writing(merge(SHARED.replace("body", "b")), merge(), review=review)) as server:
        desk.seat(server)
        desk.run("sweep")
    assert "Reviewers sent it back" in server.asked("writer")[1].text
    with open_reader(default_path(desk.root)) as db:
        stored = load_reviews(db, [desk.id])[desk.id]
    assert [vote.reason for vote in stored.votes] == ["The second patch is right."] * 3
    assert stored.ruling.outcome == "upheld"
    shown = desk.run("show", desk.id).stdout
    assert "The second patch is right." in shown and PLAN not in shown


def test_a_bug_that_the_review_confirms_is_recorded_and_nothing_is_merged(desk):
    with ModelServer(writing(merge(), review=saying("bug", "bug"))) as server:
        desk.seat(server)
        shown = desk.run("implement", desk.id, exits=3).stdout
        assert "probably a bug" in desk.run("implement", desk.id, exits=1).stderr
    assert desk.state("status, has_patch, probable_bug") == ("escalated", False, True)
    assert "Probably a bug: " in shown and "bug-ahpla" in shown


@pytest.mark.parametrize(("quote", "status"), [("del lines[40:]", "escalated"), ("never written", "open")])
def test_edits_that_come_with_a_slip_are_dropped(desk, quote, status):
    with ModelServer(writing(merge(slip=quote))) as server:
        desk.seat(server)
        desk.run("implement", desk.id, exits=3)
    assert desk.state("status, has_patch") == (status, False)
    assert [request.model for request in server.requests] == ["writer"]


def test_a_patch_that_evens_out_a_difference_waits_for_a_person_whatever_the_jury_says(desk):
    evened = merge()
    evened["edits"][2]["text"] = evened["edits"][2]["text"].replace("del lines[40:]", "lines.sort()")
    with ModelServer(writing(evened, {"explanation": "Keep it.", "edits": []})) as server:
        desk.seat(server)
        desk.run("implement", desk.id)
    assert desk.state("status, held_by") == ("open", "doubts")
    assert "Doubt 1: " in server.asked("alpha")[0].text


def test_implement_asks_afresh_and_says_what_it_lacks(desk):
    assert "[implementer]" in desk.run("implement", desk.id, exits=1).stderr
    with ModelServer(writing({"explanation": "Too risky.", "edits": []}, merge())) as server:
        desk.seat(server)
        assert "Raise --budget" in desk.run("implement", desk.id, "--budget", 100, exits=1).stderr
        assert "Too risky." in desk.run("implement", desk.id, exits=3).stdout
        desk.run("implement", desk.id)
        assert "ready for" in desk.run("implement", desk.id, exits=1).stderr
    assert desk.state() == ("ready", "anthropic/writer")
    assert not run_git(desk.root, "status", "--porcelain")


BLOCK = """\
def {name}(order, rate):
    {first}
    total = sum(item.price * item.count for item in order.items)
    if order.coupon:
        total -= min(total, order.coupon.value)
    if order.shipping and total < 50:
        total += order.shipping.fee
    for fee in order.fees:
        total += fee.amount * fee.count
    total = round(total * (1 + rate), 2)
    {last}
"""
BILLING = "\n\n".join(
    [
        BLOCK.format(name="quote", first="assert order.items", last="return total"),
        BLOCK.format(name="charge", first="order.lock()", last="order.pay(total)"),
        BLOCK.format(name="refund", first="rate = abs(rate)", last="print(-total)"),
    ]
)


def test_a_sound_draft_is_named_in_one_call_before_the_jury_votes(tmp_path, monkeypatch):
    main = "from app import billing\n\nprint(billing.quote, billing.charge, billing.refund)\n"
    desk = Merges(tmp_path, monkeypatch, {"app/__init__.py": "", "app/billing.py": BILLING, "main.py": main})

    def script(request):
        if request.model != "writer":
            return agreeable(request)
        made_up = re.search(r"Made up: (\w+)", request.text)[1]
        return {"explanation": "It is a price.", "names": [{"old": made_up, "new": "_price_with_tax"}]}

    with ModelServer(script) as server:
        desk.seat(server)
        desk.run("sweep")
        desk.run("sweep")
    [asked] = server.asked("writer")
    assert asked.input_tokens < 700
    [vote] = [request for request in server.asked("beta") if role_of(request) == "juror"]
    assert "_price_with_tax" in vote.text
    assert desk.state() == ("ready", "named")
    desk.ship()
    assert (desk.root / "app/billing.py").read_text().count("_price_with_tax(") == 4
