"""What every page of the console shares."""

from playwright.sync_api import expect

from tests.support.browser import check


def test_the_home_page_is_accessible_and_has_a_strict_policy(visitor):
    page = visitor("admin")
    response = page.goto("/console")
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert response.headers["cache-control"] == "no-store"
    check(page, "home")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()


def test_a_wrong_address_gets_a_page(visitor):
    page = visitor("reviewer")
    for address in ("/console/static/frame.py", "/console/nowhere"):
        assert page.goto(address).status == 404
        expect(page.get_by_role("heading", level=1)).to_have_text("There is no such page")
    check(page, "not-found")
