"""`decisis notice`, on the real pipeline."""

import hashlib
import json

import pytest

from decisis.operations.access import Actor, Forbidden
from decisis.operations.notices.issuing import Wanted, issue
from tests.support.case_life import change, in_snap_ny, in_snap_us
from tests.support.notices import EXAMPLES, application
from tests.support.pipeline import eventually, running
from tests.support.rollouts import decisis
from tests.support.services import fresh_settings

FACTS = in_snap_ny(2, wages=1500, rent=600, utility="phone", assets=300)


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        fresh_settings(services, tmp_path_factory.mktemp("notices")) as settings,
        running(settings, fused=True) as pipeline,
    ):
        patch.setenv("DECISIS_TENANTS_FILE", str(EXAMPLES / "tenants.toml"))
        yield pipeline


def issued(live, trace_id):
    query = "SELECT operator, details FROM operator_actions WHERE action = 'notice' AND trace_id = {t:String}"
    return [(row["operator"], json.loads(row["details"])) for row in live.sql(query, {"t": trace_id})]


def test_a_notice_is_recorded_with_its_hash_and_is_the_one_that_needs_no_services(live, tmp_path):
    case = {"program": "snap-ny", "subject_id": "case-9"}
    first = application("snap-ny", FACTS, "2026-01-16", "2026-12-31", request_id="app", locale="es")
    first["metadata"] = {"name": "Someone"}
    late = change("2026-01-16", {"earned_income": 1900}, "2026-04-06", "household_error")
    requests = [first | case, case | {"request_id": "chg", "as_of": "2026-04-06", "amends": "app", "changes": [late]}]
    _, amended = (result for request in requests for result in live.decide([request]))
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, requests)))
    assert decisis("decide", tmp_path / "in.jsonl", "--notices", tmp_path)[0] == 0

    command = ("notice", "chg", "-o", tmp_path / "claim.pdf", "--kind", "claim", "--operator", "clerk", "--json")
    code, out, _ = decisis(*command, settings=live.settings)

    pdf = (tmp_path / "claim.pdf").read_bytes()
    assert (code, pdf) == (0, (tmp_path / "chg.claim.pdf").read_bytes())
    ((operator, details),) = eventually(lambda: issued(live, amended["trace_id"]))
    assert details["sha256"] == json.loads(out)["sha256"] == hashlib.sha256(pdf).hexdigest()
    assert (operator, details["kinds"], details["letterhead"]["phone"]) == ("clerk", ["claim"], "1-800-555-0100")
    assert "Someone" not in json.dumps(details)

    both = decisis("notice", "chg", "-o", "-", settings=live.settings)[1]
    assert both.count("Someone") == 2 and "bajará de $289 a $152" in both and "Debe devolver $563" in both
    assert "You must pay back" in decisis("notice", "chg", "-o", "-", "--language", "en", settings=live.settings)[1]
    assert "It has: adverse-action, claim." in decisis(*command[:5], "denial", settings=live.settings)[2]
    with pytest.raises(Forbidden):
        issue(Actor("other", tenant="albany"), live.settings, "chg", "default", Wanted())


@pytest.mark.slow
def test_a_case_under_review_is_pending_and_then_gets_the_notice_of_its_resolution(live):
    facts = in_snap_us(2, wages=1500, rent=600, state="TX")
    (waiting,) = live.decide([application("snap-us", facts, "2026-01-16", "2026-12-31", request_id="tx")])
    assert waiting["outcome"] == "needs_review"
    assert "We are still working" in decisis("notice", "tx", "-o", "-", settings=live.settings)[1]

    verdict = ("--verdict", "deny", "--reviewer", "r", "--note", "No interview. SSN 123-45-6789.")
    assert decisis("review", "resolve", "tx", *verdict, settings=live.settings)[0] == 0

    text = " ".join(decisis("notice", "tx", "-o", "-", settings=live.settings)[1].split())
    assert "The reason: No interview. SSN ***." in text
    assert "We are still working" in decisis("notice", waiting["trace_id"], "-o", "-", settings=live.settings)[1]


def test_a_notice_that_is_refused_or_cannot_be_saved_leaves_no_file_and_no_record(live, tmp_path, monkeypatch):
    (denied,) = live.decide([application("snap-ny", FACTS | {"earned_income": 9000}, "2026-03-10", request_id="no")])

    def notice(path):
        return decisis("notice", "no", "-o", tmp_path / path, settings=live.settings)

    assert [notice(path)[0] for path in ("absent/a.pdf", "a.docx")] == [2, 2]
    with monkeypatch.context() as patch:
        patch.delenv("DECISIS_TENANTS_FILE")
        code, _, err = notice("a.txt")
    assert (code, "letterhead.hearing_address" in err, [*tmp_path.iterdir()]) == (1, True, [])

    assert notice("a.html")[0] == 0
    assert [details["format"] for _, details in eventually(lambda: issued(live, denied["trace_id"]))] == ["html"]
