"""The caseworker's pages when work is repeated, overtaken or not allowed. These need no browser."""

import json
from contextlib import ExitStack
from pathlib import Path

import lxml.html
import pytest

from tests.support import checks
from tests.support.loopback import closed_address
from tests.support.pipeline import WORKED_EXAMPLE, application, eventually
from tests.support.serving import serving
from tests.support.staff import signed_in, staff

YEAR = {"from": "2026-03-10", "to": "2027-02-28"}
TENANT = "faults"


class Page:
    def __init__(self, client, response):
        self._client, self.status, self.path = client, response.status_code, response.url.raw_path.decode()
        self.html = lxml.html.fromstring(response.text).find(".//main")
        self.text = " ".join(self.html.text_content().split())

    def send(self, typed=None, record=False):
        fields = {}
        for name, text in self.html.find(".//form").form_values():
            fields.setdefault(name, []).append(text)
        fields |= {"record": self.html.find(".//button[@name='record']").get("value")} if record else {}
        return Page(self._client, self._client.post(self.path, data=fields | (typed or {}), follow_redirects=True))


@pytest.fixture
def visit(system):
    with ExitStack() as stack:

        def opened(path, role="reviewer", tenant=TENANT):
            client = stack.enter_context(signed_in(system.url, system.settings, staff(role, tenant=tenant)))
            return Page(client, client.get(f"/console/{path}", follow_redirects=True))

        yield opened


@pytest.fixture(scope="module")
def decided(system):
    family = json.loads((Path(__file__).parents[3] / "examples/family.json").read_text())
    later = [{"on": "2026-08-01", "facts": {"earned_income": "1000"}}]
    requests = [
        application("rivals", subject_id="rivals", period=YEAR),
        application("backdated", subject_id="backdated", period=YEAR, changes=later),
        application("partial", subject_id="partial", period=YEAR, shelter_cost=None, locale="es"),
        application("waiting", document="A letter"),
        family | {"request_id": "family"},
        checks.check("unverified", "Review", "errs"),
    ]
    results = system.decide([each | {"tenant": TENANT} for each in requests])
    return {each["request_id"]: each["trace_id"] for each in results}


def count(system, subject):
    query = "SELECT count() AS n FROM trace_log FINAL WHERE subject_id = {id:String} AND kind != 'action'"
    return system.sql(query, {"id": subject})[0]["n"]


def change(visit, decision, earned, on="2026-05-12"):
    form = visit(f"cases/{decision}/change").send({"when.on": on})
    return form.send({"about.reported": on, "about.as_of": "2026-09-01", "facts.earned_income": earned})


def test_pressing_record_twice_decides_once_and_names_who_entered_it(system, visit):
    typed = {f"facts.{name}": str(value).lower() for name, value in WORKED_EXAMPLE.items()}
    previewed = visit("apply/form?program=snap-ny").send(
        typed | {"about.subject_id": "twice", "about.as_of": "2026-03-10"}
    )
    first, second = previewed.send(record=True), previewed.send(record=True)
    assert first.path == second.path and "$494" in first.text
    assert count(system, "twice") == 1
    entered = f"SELECT operator FROM operator_actions WHERE action = 'enter' AND trace_id = '{first.path[15:47]}'"
    assert eventually(lambda: system.sql(entered)) == [{"operator": "kim"}]


def test_of_two_changes_to_one_decision_the_second_is_told_and_keeps_its_form(system, visit, decided):
    mine, theirs = (change(visit, decided["rivals"], earned) for earned in ("2600", "2700"))
    assert "The change is recorded" in theirs.send(record=True).text
    assert "Earned income is $2,700" in theirs.send(record=True).text
    lost = mine.send(record=True)
    assert lost.status == 400 and "Someone has changed this case meanwhile" in lost.text
    assert lost.html.get_element_by_id("facts.earned_income").value == "2600"
    assert count(system, "rivals") == 2


def test_a_backdated_change_starts_from_the_facts_of_its_own_day(visit, decided):
    before, since = (change(visit, decided["backdated"], "1200", on) for on in ("2026-05-12", "2026-08-01"))
    assert "Earned income$2,400$1,200" in before.text and "again from 2026-08-01" in before.text
    assert "Earned income$1,000$1,200" in since.text and "again from" not in since.text


def test_an_undetermined_application_is_completed_and_superseded(visit, decided):
    assert "Still neededShelter cost" in visit(f"cases/{decided['partial']}").text.replace("needed ", "needed")
    done = visit(f"cases/{decided['partial']}/complete").send({"facts.shelter_cost": "1300"}).send(record=True)
    assert "Follow-up application" in done.text and "Apr 2026 to Sep 2026Eligible$494" in done.text
    assert "Su hogar" in done.text


def test_a_period_that_ends_before_it_begins_is_refused_at_its_control(visit):
    typed = {"about.subject_id": "x", "about.period.from": "2026-03-10", "about.period.to": "2026-01-01"}
    refused = visit("apply/form?program=snap-ny").send(typed)
    assert refused.status == 400 and "Period: To: This is 2026-01-01, which is before" in refused.text


def test_other_programs_results_are_readable(visit, decided):
    assert "snap-us Eligible $290 a month" in visit(f"cases/{decided['family']}").text
    asked = visit("apply/form?program=airline").send({"about.subject_id": "c1", "facts.reservation_id": "R1"})
    assert "depends on reservations, an outside source" in asked.text


def test_a_reviewer_supplies_what_a_failed_source_should_have_given(visit, decided):
    page = visit(f"reviews/{decided['unverified']}")
    assert "registryUnavailable" in page.text
    unsettled = page.send({"verdict": "approve"})
    assert [link.get("href") for link in unsettled.html.find_class("needed")[0].iter("a")] == ["#facts.assets"]
    assert "Eligible Approved by kim" in unsettled.send({"facts.assets": "100"}).send(record=True).text


def test_a_denial_carries_its_reason(system, visit):
    (waiting,) = system.decide([application("to-deny", tenant=TENANT, document="A letter")])
    denied = visit(f"reviews/{waiting['trace_id']}").send({"verdict": "deny", "note": "Not <b>here</b>"})
    assert "Ineligible Denied by kim: Not <b>here</b>" in denied.send(record=True).text


def test_an_auditor_reads_a_review_but_cannot_work_on_it(system, visit, decided):
    page = visit(f"reviews/{decided['waiting']}", "auditor")
    assert "A letter" in page.text and page.html.find(".//form") is None
    with signed_in(system.url, system.settings, staff("auditor", tenant=TENANT)) as client:
        assert client.post(page.path, data={"nonce": "n", "verdict": "approve"}).status_code == 403
    assert visit(f"cases/{decided['rivals']}/change", "auditor").status == 403


def test_another_tenants_case_is_as_if_it_did_not_exist(visit, decided):
    theirs, nobodys = (visit(f"reviews/{each}", tenant="other") for each in (decided["waiting"], "0" * 32))
    assert (theirs.status, theirs.text) == (404, nobodys.text)
    assert visit(f"apply/form?program=snap-ny&tenant={TENANT}", tenant="other").status == 403


def test_a_form_from_another_site_is_neither_acted_on_nor_offered_again(system, decided):
    with signed_in(system.url, system.settings, staff("reviewer", tenant=TENANT)) as client:
        del client.headers["X-CSRF-Token"]
        path, sent = f"/console/reviews/{decided['waiting']}", {"nonce": "n", "verdict": "deny", "note": "forged"}
        response = client.post(path, data=sent, headers={"Sec-Fetch-Site": "cross-site"})
    assert response.status_code == 403 and "forged" not in response.text


def test_while_clickhouse_is_down_each_page_says_so_and_shows_no_secret(system):
    with closed_address() as silent:
        url = f"http://reader:its-secret@{silent}/{system.settings.namespace}"
        settings = system.settings.replace(clickhouse_url=url, clickhouse_auditor_url=url)
        with serving(settings) as server, signed_in(server, settings, staff("reviewer")) as client:
            for path in ("reviews", "cases", f"cases/{'0' * 32}", "apply"):
                response = client.get(f"/console/{path}")
                assert response.status_code == 503 and "A server is not answering" in response.text
                assert "its-secret" not in response.text
