"""Real Chromium on the console: one browser for the session, and the checks that every page must pass."""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.support import programs

WIDE, PHONE = {"width": 1280, "height": 900}, {"width": 320, "height": 700}
_WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = programs.chromium()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@contextmanager
def tab(browser, url, **options):
    """A page with cookies of its own. A script's error, a breach of the policy or an outside request fails the test."""
    faults = []
    with browser.new_context(base_url=url, viewport=WIDE, **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
    assert not faults


def check(page, name):
    """The page meets WCAG 2.2 AA, as far as axe can tell, and fits a phone.

    With DECISIS_TEST_SCREENSHOTS set to a folder, it is also saved there: wide, narrow and as printed.
    """
    from axe_playwright_python.base import AXE_SCRIPT

    page.wait_for_load_state()
    if folder := os.environ.get("DECISIS_TEST_SCREENSHOTS"):
        for kind, size, media in (("print", WIDE, "print"), ("phone", PHONE, "screen"), ("wide", WIDE, "screen")):
            page.set_viewport_size(size)
            page.emulate_media(media=media)
            page.screenshot(path=Path(folder, f"{name}-{kind}.png"), full_page=True, caret="initial")
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], f"{name} is wider than a phone"
    page.set_viewport_size(WIDE)
    page.evaluate(AXE_SCRIPT)
    options = {"runOnly": _WCAG, "resultTypes": ["violations"], "preload": False}
    found = page.evaluate("async options => (await axe.run(options)).violations", options)
    assert not [(rule["id"], node["html"], node["failureSummary"]) for rule in found for node in rule["nodes"]]
