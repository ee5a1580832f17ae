"""The report, in headless Chromium."""

import shlex
import shutil
from functools import cache

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from sweeper.report.page import to_page
from tests.report.story import play
from tests.support.backlogs import Backlog, finding
from tests.support.batches import sweeper
from tests.support.repos import write_files
from tests.support.tools import require_tool

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(story):
    """Starts after the story, whose jury cannot sit inside Playwright's event loop."""
    chromium = require_tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        return play(tmp_path_factory.mktemp("story"), patch)


@pytest.fixture(scope="module")
def ids(story):
    return {title.split()[-1].removeprefix("_old_"): key for title, key in story.column("id").items()}


@pytest.fixture(scope="module")
def report_on(tmp_path_factory):
    """Writes the report on some databases, once."""

    @cache
    def report_on(*dbs):
        path = tmp_path_factory.mktemp("page") / "report.html"
        path.write_bytes(to_page(dbs))
        return path

    return report_on


@pytest.fixture
def visit(browser, report_on):
    """Opens a report, and afterwards checks that it raised no error and fetched nothing."""
    page = browser.new_page(
        viewport={"width": 1400, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def visit(*backlogs, at=""):
        page.goto(report_on(*(backlog.db for backlog in backlogs)).as_uri() + at)
        expect(page.locator("#count")).to_contain_text("proposal")
        return page

    yield visit
    page.close()
    assert faults == []


def totals(page):
    cards = page.locator(".total").all()
    return {card.get_attribute("data-view"): int(card.locator("b").text_content()) for card in cards}


def copied(page, command):
    command.locator(".copy").click()
    expect(command.locator(".copy")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_the_overview_tells_of_every_night(visit, story):
    page = visit(story)
    open_ones = {"backlog": 5, "ready": 1, "to-approve": 2, "to-write": 0, "held": 1, "in-pr": 1}
    assert totals(page) == open_ones | {"dismissed": 1, "merged": 1, "gone": 1}
    expect(page.locator("#funnel b")).to_have_text(["8", "8", "8", "6", "3", "1"])
    expect(page.locator("#trend .axis > *")).to_contain_text([": 12", "+2 lines", ": 14"])
    [spent] = story.rows("SELECT sum(charged_tokens) AS tokens, min(started_at)::DATE AS day FROM spend")
    expect(page.locator("#spend")).to_contain_text(
        f"In all, since {spent['day']}: {spent['tokens']:,} tokens"
    )
    expect(page.locator(".notice")).to_contain_text(["uncommitted changes in 2 Python files", "broken.py"])


def test_what_is_decided_or_gone_says_when_and_why(visit, story, ids):
    page = visit(story)
    page.click("[data-view=dismissed]")
    expect(page.locator(".row .remark")).to_contain_text("The old tills call it")
    expect(page.locator("#detail .command code")).to_have_text([f"sweeper reopen {ids['till']}"])
    page.click("[data-view=merged]")
    expect(page.locator(".history .chip")).to_have_text(["found", "opened", "merged", "gone"])
    expect(page.locator(".next a")).to_have_attribute(
        "href", story.column("pr_url")["Remove unused function _old_cart"]
    )
    page.click("[data-view=gone]")
    expect(page.locator(".row b")).to_contain_text(["_old_wrap"])
    page.click("[data-view=held]")
    expect(page.locator("#detail .command code").first).to_have_text("sweeper reopen --pr 2")


def test_a_models_patch_waits_with_its_doubts_and_the_jurys_words(visit, story):
    page = visit(story, at="#view=to-approve")
    doubts = story.column("doubts")["Two ways to drop repeats"]
    expect(page.locator(".row .remark").first).to_have_text(doubts[0].replace("`", ""))
    expect(page.locator("#detail .step.doubt")).to_have_count(len(doubts))
    expect(page.locator("#detail h3")).to_contain_text(["written by the model anthropic/writer", "Jury"])
    expect(page.locator("#detail .diff .good")).to_contain_text(["_unique(own), _unique(inherited)"])
    expect(page.locator("#detail .step b")).to_contain_text(["Ruling", "Writer anthropic/writer"])


def test_a_link_opens_the_proposal_that_it_names_or_says_why_not(visit, story, ids):
    for name in ("till", "wrap", "cart", "tax"):
        page = visit(story, at="#" + ids[name][:5])
        expect(page.locator("#detail h2")).to_contain_text(f"_old_{name}")
        expect(page.locator(".row[aria-current=true] b")).to_contain_text(f"_old_{name}")
    for key, said in {"0000000000": "the id of no proposal", ids["tax"][:2]: "too short"}.items():
        page = visit(story, at=f"#{key}")
        expect(page.locator("#detail")).to_contain_text(said)
        expect(page.locator(".command")).to_have_count(0)


def test_the_address_and_the_totals_follow_the_filters_and_back_undoes_them(visit, story, ids):
    page = visit(story)
    page.click(".open-row:has-text('_old_tax')")
    assert page.url.endswith(f"#id={ids['tax']}")
    page.locator("#q").press_sequentially("tags.py:7")
    expect(page.locator(".row b")).to_have_text(["Two ways to drop repeats"])
    expect(page.locator("#detail h2")).to_have_text("Two ways to drop repeats")
    assert page.url.endswith("#q=tags.py:7")
    assert (totals(page)["backlog"], totals(page)["dismissed"]) == (1, 0)
    page.go_back()
    expect(page.locator("#detail h2")).to_contain_text("_old_tax")
    expect(page.locator("#q")).to_have_value("")

    page.select_option("#owner", "@acme/shop")
    page.click(".tile[title^='shop/tax.py']")
    page.reload()
    expect(page.locator(".row")).to_have_count(1)
    page.click("#crumbs button:text-is('shop/')")
    expect(page.locator(".row")).to_have_count(3)
    page.click("#clear")
    expect(page.locator(".row")).to_have_count(5)


def test_commands_for_many_proposals_are_copied_and_work(visit, story, ids, tmp_path, monkeypatch):
    page = visit(story)
    page.check("#all")
    approve, dismiss = page.locator("#picked .command").all()
    expect(approve).to_contain_text("Approve 2 of 5 (2 with doubts)")
    approval = copied(page, approve)
    page.click("#picked .link")
    page.locator(".row:has-text('spare') input").check()
    dismiss = page.locator("#picked .command")
    dismiss.locator("input").fill(reason := "It's $HOME `x`")
    dismissal = copied(page, dismiss)

    after = Backlog(shutil.copytree(story.root, tmp_path / "repo"))
    monkeypatch.chdir(after.root)
    for command in (approval, dismissal):
        sweeper(*shlex.split(command)[1:])
    assert after.column("dismissed_because")["Remove unused function spare"] == reason
    page = visit(after)
    assert {"backlog": 4, "ready": 2, "approved": 2, "dismissed": 2}.items() <= totals(page).items()
    # The trend agrees with the totals before the next sweep.
    expect(page.locator("[data-view=backlog] small")).to_have_text("12 lines")
    expect(page.locator("#trend .axis > *").last).to_contain_text(": 12")


def test_several_repositories_each_have_their_debt_and_trend(visit, story, backlog):
    page = visit(story, backlog)
    rows = page.locator("#by-repo tbody tr")
    expect(rows.locator("td")).to_have_text(["4", "1", "39", "", "5", "1", "14", "+2"], use_inner_text=True)
    expect(page.locator("#by-owner tbody th")).to_have_text(["(no owner)", "@acme/app", "@acme/shop"])
    assert totals(page)["backlog"] == 9
    expect(page.locator("#trend .axis > *")).to_contain_text([": 51", "+2 lines", ": 53"])
    expect(page.locator(".notice")).to_contain_text(["repo: The sweep read", "repo: 1 file"])
    rows.last.locator("button").click()
    assert totals(page)["backlog"] == 5
    page.select_option("#axis", "commit")
    expect(page.locator("#trend")).not_to_contain_text(": 12")


def test_the_keyboard_leads_from_a_search_to_a_patch_and_back(visit, backlog):
    page = visit(backlog)
    for key in ("/", "Enter", "ArrowDown", "x", "Enter"):
        page.keyboard.press(key)
    assert page.text_content("#detail h2") == page.locator(".row b").nth(1).text_content()
    expect(page.locator("#detail h3").first).to_be_focused()
    expect(page.locator("#picked")).to_contain_text("1 selected")
    page.keyboard.press("Escape")
    expect(page.locator(".open-row").nth(1)).to_be_focused()


def test_a_proposal_without_a_patch_is_offered_no_approval(visit, backlog):
    page = visit(backlog, at="#new=1")
    expect(page.locator(".next")).to_contain_text("It is too odd.")
    expect(page.locator(".command code")).to_contain_text(["sweeper next", "sweeper dismiss"])
    page.check("#all")
    expect(page.locator("#backlog")).not_to_contain_text("sweeper approve")


def test_copies_are_compared_in_order_and_whole(visit, unswept):
    def copy(first, second, word):
        docstring = "    Words.\n" * 130
        steps = f"    {first}()\n    {second}()\n    g({'x, ' * 60}{word})\n"
        return f'def f():\n    """\n{docstring}    """\n{steps}'

    write_files(
        unswept.root, {"a/one.py": copy("lock", "read", "price"), "b/two.py": copy("read", "lock", "cost")}
    )
    pair = finding("a/one.py:f", "b/two.py:f", kind="duplicate-function", checked=None, lines_saved=40)
    sites = tuple(replace(site, end_line=136) for site in pair.candidate.sites)
    patch = "--- a/shop/old.py\n+++ b/shop/old.py\n@@ -1 +0,0 @@\n--- _a\n"
    unswept.sweep(
        replace(pair, candidate=replace(pair.candidate, sites=sites)), finding("shop/old.py:_a", diff=patch)
    )
    page = visit(unswept, at="#kind=duplicate-function")
    expect(page.locator(".line.left")).to_contain_text(["lock()", "price"])
    expect(page.locator(".line.right")).to_contain_text(["lock()", "cost"])
    expect(page.locator(".fold")).to_have_text("… 132 lines of docstring")
    mark = page.locator("mark:text-is('cost')")
    mark.scroll_into_view_if_needed()
    expect(mark).to_be_in_viewport(ratio=1)
    assert page.eval_on_selector(".code", "code => code.scrollWidth == code.clientWidth")

    expect(page.locator(".tile span")).to_have_text(["20 of 40 lines"] * 2)
    page.locator(".tile").first.click()
    expect(page.locator("#count")).to_contain_text("40 lines, 20 of them in a/")
    expect(visit(unswept, at="#kind=dead-code").locator(".diff .bad")).to_have_text("--- _a")


def test_the_jurys_trail_is_in_order_and_text_stays_text(visit, backlog, hostile):
    page = visit(backlog, at="#" + backlog.column("id")[hostile])
    assert page.text_content("#detail h2") == hostile
    expect(page.locator(".step b")).to_have_text(
        ["Verifier", "Rules", "first juror", "the judge", "Ruling by big"]
    )
    assert page.text_content("#detail").count(hostile) == 5
    assert page.locator("img").count() == 0


def test_the_theme_follows_the_system_until_it_is_switched(visit, empty):
    page = visit(empty)
    expect(page.locator("#list")).to_have_text("Backlog: none.")
    light, dark = "rgb(245, 246, 248)", "rgb(14, 17, 22)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", light)


def test_a_phone_gets_a_map_to_tap_and_no_sideways_scrolling(visit, story, backlog):
    page = visit(story, backlog)
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".tile").first.click()
    boxes = [tile.bounding_box() for tile in page.locator(".tile").all()]
    assert len(boxes) == 3 and all(box["width"] > 300 and box["height"] > 30 for box in boxes)
    page.locator(".open-row").first.click()
    expect(page.locator("#detail h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_long_backlog_is_drawn_a_page_at_a_time(visit, unswept):
    unswept.sweep(*(finding(f"shop/old.py:_name{number}") for number in range(1_000)))
    page = visit(unswept)
    expect(page.locator("#count")).to_contain_text("1,000 proposals")
    expect(page.locator(".row")).to_have_count(100)
    page.click(".more")
    expect(page.locator(".row")).to_have_count(200)
    [last] = unswept.rows("SELECT id, title FROM backlog WHERE rank = 1000")
    expect(visit(unswept, at=f"#{last['id']}").locator(".row[aria-current=true] b")).to_have_text(
        last["title"]
    )
