"""A caseworker's main work, in a real browser."""

import re

from playwright.sync_api import expect

from tests.support.browser import check
from tests.support.pipeline import WORKED_EXAMPLE, application, eventually

MARKUP = "<img src=x onerror=alert(1)>"
YEAR = {"from": "2026-03-10", "to": "2027-02-28", "issue_day": 3}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def field(page, name):
    return page.locator(f'[name="{name}"]')


def fill(page, values, prefix="facts"):
    for name, value in values.items():
        control = field(page, f"{prefix}.{name}")
        control.select_option(label=value[0]) if isinstance(value, list) else control.fill(value)


def preview(page):
    return page.get_by_role("region", name="Preview")


def stub(request_id, tenant, **fields):
    facts = {name: value for name, value in WORKED_EXAMPLE.items() if name != "earned_income"}
    return application(request_id, tenant=tenant, facts=facts, document=f"Pay stub: $2,400 a month {MARKUP}", **fields)


def test_a_reviewer_reads_the_evidence_corrects_a_fact_previews_and_resolves(system, visitor):
    (waiting,) = system.decide([stub("stub-1", "queue", subject_id="case-11")])
    page = visitor("reviewer", tenant="queue", name="kim")
    page.goto("/console/reviews")
    check(page, "queue")
    follow(page, "case-11")
    assert page.url == f"{system.url}/console/reviews/{waiting['trace_id']}"
    expect(page.get_by_role("region", name="Evidence")).to_contain_text(f"$2,400 a month {MARKUP}")
    check(page, "review")

    page.get_by_label("Deny").check()
    press(page, "Preview the result")
    expect(page.get_by_role("alert")).to_contain_text("A denial needs a reason")
    page.get_by_label("Approve").check()
    page.get_by_label("Reason").fill("Stub seen")
    press(page, "Preview the result")
    expect(preview(page).get_by_role("link")).to_have_text(["Earned income"])
    expect(preview(page).get_by_role("button")).to_have_count(0)

    fill(page, {"earned_income": "9000"})
    press(page, "Preview the result")
    expect(preview(page)).to_contain_text("Ineligible")
    fill(page, {"earned_income": "2400"})
    press(page, "Approve and resolve")  # not what was previewed, so nothing is recorded
    expect(preview(page)).to_contain_text(re.compile(r"changed the form.*Eligible\s+\$494", re.S))
    check(page, "review-preview")
    press(page, "Approve and resolve")
    expect(page.get_by_role("region", name="Decision as of")).to_contain_text("Approved by kim: Stub seen")
    (row,) = system.sql("SELECT reviewer, verdict, status FROM reviews WHERE tenant = 'queue'")
    assert row == {"reviewer": "kim", "verdict": "approve", "status": "resolved"}

    follow(page, "Back to the review queue")
    expect(page.get_by_role("heading", name="No case is waiting")).to_be_visible()
    check(page, "queue-empty")
    page.goto(f"/console/reviews/{waiting['trace_id']}")
    expect(page.get_by_role("status").first).to_contain_text("kim approved this")
    expect(page.get_by_role("button", name="Preview the result")).to_have_count(0)
    reads = "SELECT count() AS n FROM access_log WHERE tenant = 'queue' AND subject_id = 'case-11' AND reader = 'kim'"
    eventually(lambda: system.sql(reads)[0]["n"])


def test_a_family_is_entered_person_by_person_and_is_asked_for_what_is_missing(system, visitor):
    page = visitor("reviewer", tenant="intake")
    page.goto("/console/apply")
    check(page, "programs")
    with page.expect_navigation():
        page.get_by_role("link", name="SNAP", exact=True).click()
    fill(page, {"subject_id": MARKUP, "as_of": "2026-03-10"}, "about")
    fill(page, {"state": ["TX"], "members.0.age": "34", "expenses.shelter": "nine hundred"})
    press(page, "Add a person")
    expect(field(page, "facts.members.1.id")).to_be_focused()
    press(page, "Add a person")
    fill(page, {"members.2.age": "5"})
    page.locator('[name="facts.members.2.parents"][value="=p1"]').check()
    press(page, "Remove p2")

    with page.expect_navigation():
        field(page, "facts.members.2.age").press("Enter")
    expect(page.get_by_role("alert")).to_be_focused()
    expect(field(page, "facts.expenses.shelter")).to_have_value("nine hundred")
    expect(field(page, "about.subject_id")).to_have_value(MARKUP)
    check(page, "form-error")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(field(page, "facts.expenses.shelter")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("900")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(preview(page)).to_contain_text("Undetermined")
    expect(preview(page)).to_be_focused()
    expect(preview(page).get_by_role("link", name="p3: Immigration status")).to_be_visible()
    check(page, "form-missing")

    press(page, "Add to income")
    page.get_by_label("No income").check()
    page.locator('[name="facts.expenses.utilities"][value="none"]').check()
    person = {"disabled": ["No"], "student": ["None"], "immigration_status": ["Citizen"]}
    fill(
        page,
        person | {"income.0.kind": ["Wages"], "income.0.amount": "$1,500", "weekly_work_hours": "30"},
        "facts.members.0",
    )
    fill(page, person, "facts.members.2")
    fill(page, {"tanf": "0", "assets": "100"})
    press(page, "Preview the result")
    # Net income is 1500 - 300 - 209 - (900 - 991 / 2) = 586.50, and 546 less 30% of it, rounded up, is 369.
    expect(preview(page)).to_contain_text(re.compile(r"Eligible\s+\$369"))
    check(page, "form-preview")
    assert not system.sql("SELECT 1 FROM eligibility_traces WHERE tenant = 'intake'")
    press(page, "Record this decision")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Case {MARKUP}")
    assert re.fullmatch(r"/console/cases/[0-9a-f]{32}\?done=entered", page.url.removeprefix(system.url))
    facts = system.store.trace(page.url.split("/")[-1][:32]).validated.case.facts
    assert [(each["id"], each["age"], each.get("parents")) for each in facts["members"]] == [
        ("p1", 34, None),
        ("p3", 5, ["p1"]),
    ]


def test_a_change_is_reported_and_shows_on_the_timeline_with_its_notice(system, visitor):
    system.decide([application("year-1", tenant="year", subject_id="household-1", period=YEAR, shelter_cost="900")])
    page = visitor("reviewer", tenant="year", name="kim")
    page.goto("/console/cases?q=nobody")
    expect(page.get_by_role("heading", name="No case has that number")).to_be_visible()
    page.get_by_label("Case or request number").fill("household-1")
    press(page, "Find")
    check(page, "cases")
    follow(page, "household-1")
    follow(page, "Report a change")
    fill(page, {"on": "2026-05-12"}, "when")
    check(page, "change-day")
    press(page, "Continue")
    expect(field(page, "facts.earned_income")).to_have_value("2400.00")
    fill(page, {"reported": "2026-05-12", "as_of": "2026-05-14"}, "about")
    fill(page, {"earned_income": "2600"})
    press(page, "Preview the result")
    expect(preview(page).get_by_role("row", name="Jun 2026 to Sep 2026")).to_contain_text("$494$446")
    check(page, "change")
    press(page, "Record this change")
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("From 2026-05-12: Earned income is $2,600.")
    expect(page.get_by_role("row", name="Apr 2026 to May 2026")).to_contain_text("$494")

    page.get_by_label("Format").select_option("txt")
    with page.expect_download() as download:
        page.get_by_role("button", name="Issue this decision's notice").click()
    assert "$446" in download.value.path().read_text()
    eventually(lambda: page.reload() and page.get_by_role("row", name="English, TXT").count())
    check(page, "case")
    page.emulate_media(media="print")
    expect(page.get_by_role("navigation", name="Sections")).to_be_hidden()
