"""An SRE watches the stages, and corrects, replays and discards dead letters."""

import json
import re

from playwright.sync_api import expect

from decisis.operations import jobs
from decisis.operations.access import Permission
from tests.e2e.console.outage import without_clickhouse
from tests.support.browser import check
from tests.support.pipeline import application, eventually
from tests.support.staff import signed_in, staff

SLOWLY = 30_000


def statuses(system, tenant):
    query = "SELECT request_id, status FROM dead_letters WHERE tenant = {tenant:String}"
    return {row["request_id"]: row["status"] for row in system.sql(query, {"tenant": tenant})}


def test_the_picture_shows_six_stages_and_a_new_failure_without_a_reload(visitor, system):
    page = visitor("operator")
    page.goto("/console/pipeline")
    names = ["parse", "condition-validate", "rule-evaluate", "kb-enrich", "guardrail", "segment"]
    expect(page.locator(".flow h3")).to_have_text(names)
    expect(page.get_by_text("Healthy.")).to_be_visible()
    failures = page.locator(".flow li").first.locator("dd").last
    before = int(failures.inner_text().split()[0])
    system.send([b"{not json"])
    check(page, "pipeline")
    expect(failures).to_have_text(f"{before + 1} dead letters of parse", timeout=SLOWLY)


def test_a_letter_is_corrected_after_a_dry_run_and_what_was_typed_is_kept(visitor, system):
    request = application("fix-1", tenant="fixing", region="</textarea><b>NY City")
    system.decide([request, application("fix-2", tenant="fixing", earned_income="lots")])
    page = visitor("operator", tenant="fixing", name="oli")
    page.goto("/console/dead-letters")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("link", name="Pipeline")).to_have_count(0)  # its figures are of all tenants
    check(page, "causes")
    page.get_by_role("link", name="Invalid fact region").click()
    page.get_by_role("link", name="fix-1").click()
    payload = page.get_by_label("Request", exact=True)
    assert json.loads(payload.input_value()) == request

    wrong = json.dumps(application("fix-1", tenant="fixing", region="Queens"), indent=1)
    payload.fill(wrong)
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("alert")).to_contain_text("It would fail. INVALID_FACT: region")
    expect(payload).to_have_value(wrong)
    check(page, "letter")
    payload.fill(wrong.replace("Queens", "nyc"))
    page.get_by_role("button", name="Dry run").click()
    expect(page.get_by_text("It would pass.")).to_be_visible()
    assert system.sql("SELECT action FROM operator_actions WHERE operator = 'oli' AND action != 'read'") == []

    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("alert")).to_contain_text("Say why you change")
    page.get_by_label("Note").fill("Queens is in the city")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("row", name="fix-1 Decided eligible")).to_be_visible(timeout=SLOWLY)
    page.get_by_role("link", name="fix-1").click()
    expect(page.get_by_text("Replay with a correction, by oli")).to_be_visible()
    assert statuses(system, "fixing") == {"fix-1": "resolved", "fix-2": "open"}


def test_a_cause_is_rehearsed_replayed_and_discarded_but_not_what_came_later(visitor, system):
    def letter(name, **fault):
        return application(name, tenant="sweeping", **(fault or {"region": "Queens"}))

    system.decide([letter("sweep-1"), letter("sweep-2"), letter("other-field", assets="lots")])
    page = visitor("operator", tenant="sweeping")
    page.goto("/console/dead-letters")
    page.get_by_role("link", name="Invalid fact region").click()
    cause = page.url
    check(page, "cause")
    page.get_by_role("button", name="Dry run").click()
    expect(page.get_by_role("row", name=re.compile("sweep-. Would fail INVALID_FACT"))).to_have_count(2, timeout=SLOWLY)
    page.goto(cause)
    page.get_by_role("button", name="Replay 2 letters").click()
    expect(page.get_by_text("Finished: 2 of 2 letters")).to_be_visible(timeout=SLOWLY)
    expect(page.get_by_role("row", name=re.compile("sweep-. Failed"))).to_have_count(2)
    check(page, "run")
    with signed_in(system.url, system.settings, staff("operator", tenant="fixing")) as stranger:
        assert stranger.get(page.url).status_code == 404

    page.goto(cause)
    system.decide([letter("unseen")])
    page.get_by_label("Reason").fill("Sent in error")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Finished: 2 of 2 letters")).to_be_visible(timeout=SLOWLY)
    expected = {"sweep-1": "discarded", "sweep-2": "discarded", "other-field": "open", "unseen": "open"}
    assert statuses(system, "sweeping") == expected


def test_a_value_is_patched_after_a_dry_run_and_the_decision_says_so(visitor, system):
    regions = ("Queens & <b>", "Queens & <b>", "Bronx")
    system.decide([application(f"patch-{n}", tenant="patching", region=each) for n, each in enumerate(regions)])
    page = visitor("admin", tenant="patching", name="oli")
    page.goto("/console/dead-letters")
    page.get_by_role("link", name="Invalid fact region").click()
    page.get_by_role("link", name="Group by value").click()
    check(page, "values")
    page.get_by_role("link", name="Queens & <b>").click()
    page.get_by_label("Patch").fill(patch := '{"facts": {"region": "nyc"}}')
    page.get_by_role("button", name="Replay 2 letters").click()
    expect(page.get_by_role("alert")).to_contain_text("Say why you change")
    expect(page.get_by_label("Patch")).to_have_value(patch)
    page.get_by_role("button", name="Dry run").click()
    expect(page.get_by_text("Predicted: 2 decided eligible.")).to_be_visible(timeout=SLOWLY)
    page.get_by_role("button", name="Go on to replay them").click()
    page.get_by_label("Note").fill("A borough")
    page.get_by_role("button", name="Replay 2 letters").click()
    expect(page.get_by_text("Finished: 2 of 2 letters")).to_be_visible(timeout=SLOWLY)
    assert statuses(system, "patching") == {"patch-0": "resolved", "patch-1": "resolved", "patch-2": "open"}
    page.get_by_role("link", name="patch-0").click()
    page.get_by_role("link", name="See the decision").click()
    expect(page.get_by_role("row", name=re.compile("Corrected By the operator oli .* A borough"))).to_be_visible()
    expect(page.get_by_role("row", name='/facts/region "Queens & <b>" "nyc"')).to_be_visible()
    check(page, "corrected")


def test_a_job_that_fails_says_so_without_the_text_of_a_fault(system):
    def work(job):
        job.begin(2)
        job.done += 1
        raise KeyError("an applicant's fact")

    asked = staff("operator"), system.settings, Permission.HANDLE_DEAD_LETTERS
    job_id = jobs.start(*asked, None, "replay", {}, work)
    error = eventually(lambda: jobs.look(*asked, job_id).error)
    assert "a fault in Decisis" in error and "applicant" not in error


def test_what_stops_a_run_before_it_begins_is_the_answer_to_its_request(system):
    """A step that waits for a second person comes back in the same way."""
    with signed_in(system.url, system.settings, staff("operator", tenant="fixing")) as client:
        refused = client.post("/console/dead-letters/cause", data={"do": "discard", "note": " "})
    assert refused.status_code == 400 and "why the letter will never be decided" in refused.text


def test_with_clickhouse_down_the_stages_are_still_seen_and_other_pages_say_so(system):
    with without_clickhouse(system, staff("admin")) as client:
        picture = client.get("/console/pipeline").text
        assert "needs attention" in picture and "rule-evaluate" in picture
        assert "<dt>Failures</dt><dd>Not known" in picture
        for path in ("dead-letters", "decisions", "reports/denials", "reports/denials/csv"):
            down = client.get(f"/console/{path}")
            assert down.status_code == 503 and "A server is not answering" in down.text
