"""The report, in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from sweeper.cli import app
from tests.support.backlogs import finding
from tests.support.tools import require_tool

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require_tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def visit(browser):
    """Opens a backlog's report, and afterwards checks that it raised no error and fetched nothing."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def visit(backlog, fragment=""):
        result = CliRunner().invoke(app, ["report", "--db", str(backlog.db)], catch_exceptions=False)
        path = backlog.db.with_suffix(".html")
        assert result.stdout == f"{path}\n"
        page.goto(path.as_uri() + fragment)
        expect(page.locator("#count")).to_contain_text(" of ")
        return page

    yield visit
    page.close()
    assert faults == []


def test_the_overview_counts_the_backlog(visit, backlog):
    page = visit(backlog)
    expect(page.locator("#totals dd")).to_have_text(["4", "1", "39", "1", "1", "1,234"])
    expect(page.locator("#funnel b")).to_have_text(["5", "4", "2", "1", "0", "0"])
    expect(page.locator("#trend")).to_contain_text("4 proposals, 39 lines")
    expect(page.locator("#spend")).to_contain_text("1,234 tokens, $0.50")


def test_copies_stand_side_by_side_with_their_differences_marked(visit, backlog):
    page = visit(backlog)
    left, right = (figure.bounding_box() for figure in page.locator(".sites figure").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]
    expect(page.locator(".sites .doubt")).to_have_text(
        ["return sum(item.price for item in items)", "return sum(item.cost for item in items)"]
    )
    expect(page.locator("#detail pre .bad")).to_have_text("-def total(): ...")
    expect(page.locator(".step")).to_contain_text(["Net lines removed: 30", "lone juror"])


def test_search_filters_and_the_map_narrow_the_list(visit, backlog):
    page = visit(backlog)
    titles = page.locator(".row b")
    page.fill("#search", "ADD_UP cart")
    expect(titles).to_have_text(["Merge the totals"])
    page.fill("#search", "no such thing")
    expect(page.locator("#list")).to_have_text("Nothing matches.")
    page.fill("#search", "")
    page.click(".tile[title^='shop/old.py']")
    expect(titles).to_have_count(2)
    page.check("#new")
    expect(titles).to_have_text(["Remove _b"])
    expect(page.locator("#detail")).to_contain_text("It is too odd.")
    page.uncheck("#new")
    page.click("#folder")
    page.select_option("#status", "ready")
    expect(titles).to_have_text(["Merge the totals"])


def test_a_link_opens_the_jurys_trail_and_text_stays_text(visit, backlog, hostile):
    page = visit(backlog, "#" + backlog.column("id")[hostile])
    assert page.text_content("#detail h2") == hostile
    expect(page.locator(".step b")).to_have_text(
        ["Verifier", "Diff check (codemod)", "first juror", "the judge", "Ruling by big"]
    )
    assert page.text_content("#detail").count(hostile) == 5
    assert page.locator("img").count() == 0


def test_arrow_keys_move_through_the_list(visit, backlog):
    page = visit(backlog)
    page.locator(".row").first.press("ArrowDown")
    assert page.text_content("#detail h2") == page.locator(".row b").nth(1).text_content()


def test_the_theme_follows_the_system_until_it_is_switched(visit, empty):
    page = visit(empty)
    expect(page.locator("#list")).to_have_text("The backlog is empty.")
    light, dark = "rgb(245, 246, 248)", "rgb(14, 17, 22)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", light)


def test_a_phone_needs_no_sideways_scrolling(visit, backlog):
    page = visit(backlog)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_long_backlog_is_drawn_a_page_at_a_time(visit, unswept):
    unswept.sweep(*(finding(f"shop/old.py:_name{number}") for number in range(10_000)))
    page = visit(unswept)
    expect(page.locator("#count")).to_have_text("10,000 of 10,000")
    expect(page.locator(".row")).to_have_count(100)
    page.click(".more")
    expect(page.locator(".row")).to_have_count(200)
    page.fill("#search", "_name9999")
    expect(page.locator(".row b")).to_have_text(["Remove _name9999"])


def test_a_patch_that_a_model_wrote_says_so(visit, unswept):
    unswept.sweep(finding("shop/old.py:_a", checked=None))
    diff = "--- a/shop/old.py\n+++ b/shop/old.py\n@@ -1 +0,0 @@\n--- _a\n"
    patch = {"model": "small-coder", "diff": diff, "paths": ["shop/old.py"], "contents": []}
    patch["digests"] = [unswept.snapshot().files["shop/old.py"].digest]
    unswept.add("model_patches", "Remove _a", **patch)
    page = visit(unswept)
    expect(page.locator("#detail")).to_contain_text("model-writtensmall-coder")
    expect(page.locator("#detail pre .bad")).to_have_text("--- _a")
