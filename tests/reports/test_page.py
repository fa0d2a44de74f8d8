"""report.html, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from samples import MARKUP, sample

from rnnconform.reports import write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OLD, NEW = (f"keras {version} on tensorflow" for version in ("3.15.1", "3.16.0"))
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, tmp_path):
    write.report([sample("3.15.1"), sample("3.16.0", f"Mask lost {MARKUP}")], tmp_path)
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, noise, url = context.new_page(), [], (tmp_path / "report.html").as_uri()
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda happened: noise.append(happened))
    page.on("request", lambda request: request.url.startswith(url) or noise.append(request))
    page.goto(url)
    yield page
    context.close()
    assert noise == []


def test_it_opens_with_verdicts_and_silent_faults_whose_markup_is_text(page):
    expect(page.locator(".verdict")).to_have_count(2)
    expect(page.locator("#first summary")).to_contain_text("<img src=x onerror=alert(1)></script>")
    expect(page.locator("img")).to_have_count(0)
    expect(page.get_by_label(f"stateful, {NEW}")).to_have_text("? not tested")


def test_filters_live_in_the_url(page):
    page.get_by_label("Search").fill("unroll")
    page.reload()
    expect(page.locator("#features th[scope=row]")).to_have_text(["unroll"])
    page.get_by_label("Search").fill("")
    page.locator("[name=state]").select_option("wrong")
    expect(page.locator("#features th[scope=row]")).to_have_text(["masking"])
    page.locator("[name=mode]").select_option("graph")
    expect(page.locator("#features")).to_contain_text("No feature matches")


def test_a_cell_opens_by_keyboard_down_to_a_script(page):
    cell = page.get_by_label(f"masking, {NEW}", exact=False).first
    cell.focus()
    page.keyboard.press("Enter")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("table").first.locator(".wrong")).to_have_count(2)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("Expected 0.75 Actual 0.25")
    expect(dialog.locator(".errors td")).to_have_count(4)
    dialog.get_by_text("Copy script").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("print('Mask lost")
    shared = page.url
    page.keyboard.press("Escape")
    expect(cell).to_be_focused()
    page.goto(shared)
    expect(dialog).to_be_visible()


def test_an_upgrade_shows_what_it_breaks_and_fixes(page):
    for start, end, heading in [(OLD, NEW, "breaks (1)"), (NEW, OLD, "fixes (1)")]:
        page.locator("[name=from]").select_option(start)
        page.locator("[name=to]").select_option(end)
        expect(page.locator("#comparison h2").first).to_contain_text(heading)


def test_a_narrow_screen_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.locator("#first summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
