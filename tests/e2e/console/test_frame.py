"""What every page of the console shares."""

from playwright.sync_api import expect

from infra.settings import Secret
from schemas.errors import Unavailable
from tests.support.browser import check
from tests.support.loopback import closed_address
from tests.support.serving import serving
from tests.support.staff import sign_in_link, signed_in, staff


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


def test_what_was_typed_outlasts_a_server_that_is_down_and_a_session_that_ends(system, visitor, monkeypatch):
    def down(*_):
        raise Unavailable("ClickHouse does not answer.")

    def press(name):
        with page.expect_navigation() as navigation:
            page.get_by_role("button", name=name).click()
        return navigation.value.status

    page = visitor("reviewer")
    page.goto("/console/apply/form?program=snap-ny")
    page.get_by_label("Case number").fill("kept-1")
    page.get_by_label("Decision date").fill("2026-03-10")
    with monkeypatch.context() as patch:
        patch.setattr("decisis.operations.cases.casework.foresee", down)
        assert press("Preview the result") == 503
    expect(page.get_by_role("heading", level=1)).to_have_text("A server is not answering")
    check(page, "server-down")
    page.context.clear_cookies()
    assert press("Send it again") == 401
    check(page, "session-ended")
    page.request.get(sign_in_link(system.url, system.settings, staff("reviewer")))
    assert (press("Send it again"), press("Send it again")) == (403, 200)
    expect(page.get_by_label("Case number")).to_have_value("kept-1")


def test_while_redis_is_down_a_page_says_so_and_lets_nobody_in(system):
    with signed_in(system.url, system.settings, staff("admin")) as client, closed_address() as silent:
        nowhere = Secret(f"redis://:s3cret@{silent}/0")
        with serving(system.settings.replace(redis_url=nowhere)) as url:
            cookie = f"decisis_session_{url.rpartition(':')[2]}={next(iter(client.cookies.values()))}"
            page = client.get(f"{url}/console/reviews", headers={"Cookie": cookie})
    assert page.status_code == 503 and "A server is not answering" in page.text and "s3cret" not in page.text
