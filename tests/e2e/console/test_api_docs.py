"""`/docs` in a browser. `tab` fails the test on an outside request or a breach of the page's policy."""

from tests.support.browser import tab


def test_the_documentation_needs_only_the_server_and_can_call_it(browser, system):
    with tab(browser, system.url) as page:
        page.goto("/docs#/Programs/listPrograms")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        page.locator(".live-responses-table").get_by_text("snap-ny").first.wait_for()
