"""report.html, in headless Chromium."""

import shlex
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


def test_it_opens_with_what_is_broken_and_its_markup_is_text(page):
    old, new = page.locator(".verdict").all()
    expect(old).to_contain_text("Nothing silently wrong in plain use")
    expect(new).to_contain_text("Wrong in plain use: Mask lost <img src=x")
    expect(page.locator("#verdicts")).not_to_contain_text("PASSED")
    expect(page.locator("#first h2")).to_have_text("Silent wrong results in plain use (1)")
    expect(page.locator("#first summary")).to_contain_text("<img src=x onerror=alert(1)></script>")
    expect(page.locator("img")).to_have_count(0)
    expect(page.get_by_label(f"stateful, {NEW}")).to_have_text("? not tested")
    cell = page.get_by_label(f"GRU, {NEW}: wrong result with a mask", exact=True)
    expect(cell).to_have_text("✗ wrong result with a mask")


def test_filters_live_in_the_url_and_back_undoes_each(page):
    rows = page.locator("#features th[scope=row]")
    page.get_by_label("Search").fill("unroll")
    page.reload()
    expect(rows).to_have_text(["unroll"])
    page.get_by_label("Search").fill("")
    page.locator("[name=state]").select_option("wrong")
    expect(rows).to_have_text(["GRU", "masking"])
    page.locator("[name=mode]").select_option("graph")
    expect(page.locator("#features")).to_contain_text("No feature matches")
    expect(page.locator("#first summary")).to_have_count(0)
    page.go_back()
    expect(rows).to_have_text(["GRU", "masking"])
    expect(page.locator("#first summary")).to_have_count(1)


@pytest.mark.parametrize("words", ["GRU masking", "mask_zero", "padding gru"])
def test_search_takes_keras_own_names_in_any_order(page, words):
    page.get_by_label("Search").fill(words)
    expect(page.locator("#first summary")).to_contain_text("Mask lost")
    expect(page.locator("#features")).to_contain_text("masking")


def test_a_cell_opens_by_keyboard_down_to_a_script(page):
    expect(page.locator("#features button[tabindex='0']")).to_have_count(1)
    page.locator("#features button[tabindex='0']").focus()
    for key in "ArrowDown", "ArrowRight", "Enter":
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("h2").first).to_have_text(f"GRU: {NEW}")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("got 0.25, expected 0.75")
    expect(dialog).to_contain_text("Workaround: None is known.")
    expect(dialog).to_contain_text("Smallest case: layers,mask,unroll")
    dialog.get_by_text("Copy script").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("print('Mask lost")
    expect(dialog.get_by_text("Copy script")).to_be_visible()  # again, after a moment
    shared = page.url
    page.go_back()
    page.go_back()
    expect(dialog).to_be_hidden()
    expect(page.get_by_label(f"GRU, {NEW}")).to_be_focused()
    page.goto(shared)
    expect(dialog.get_by_text("Copy script")).to_be_visible()


def test_an_upgrade_names_what_it_breaks_and_fixes(page):
    for start, end, heading in [(OLD, NEW, "New (1)"), (NEW, OLD, "Fixed (1)")]:
        page.locator("[name=from]").select_option(start)
        page.locator("[name=to]").select_option(end)
        expect(page.locator("#comparison")).to_contain_text(f"{heading}✗ wrong result Mask lost")


def test_on_a_phone_the_names_stay_in_view(page):
    page.set_viewport_size({"width": 390, "height": 640})
    page.locator("#first summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label(f"float64, {NEW}").focus()
    page.locator("#table-view").evaluate("table => table.scrollIntoView()")
    expect(page.get_by_role("rowheader", name="float64")).to_be_in_viewport()
    expect(page.get_by_role("columnheader", name="3.16.0")).to_be_in_viewport()
    assert page.locator("[name=mode]").bounding_box()["height"] >= 44


def test_a_copied_command_shows_its_finding_again(browser, cli, tmp_path):
    done = cli("run", "--case=layers,initial_state,mask=right", "--strict", "--shrink-seconds=0")
    page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
    page.goto((done.out / "report.html").as_uri())
    page.locator("#first summary").click()
    page.get_by_text("Copy command").click()
    _, *words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    again = cli(*words, "-x")
    assert again.status == 1
    assert done.run.findings[0].title in again.text
