"""Grouping and patching dead letters, and the trail of it, on the real services. Each test has a tenant of its own."""

import json
import re
import time
from contextlib import closing
from decimal import Decimal

import pytest
from msgspec.structs import replace
from structlog.testing import capture_logs
from typer.testing import CliRunner

from decisis.cli import audit, dlq, review
from decisis.operations.access import local_actor
from decisis.operations.audit import explain, report
from decisis.operations.audit.erasure.erase import erase
from decisis.operations.audit.erasure.person import Person
from decisis.operations.audit.selection import Selection as Decisions
from decisis.operations.dlq.correction import Correction
from decisis.operations.dlq.patch import Patch
from decisis.operations.dlq.replay import Options, replay
from decisis.operations.dlq.selection import Selection
from decisis.operations.lists import letters as lists
from decisis.operations.migrate import migrate
from decisis.operations.paging import Paging
from infra.kafka import client, origins
from infra.kafka.topics import Topics
from schemas.errors import UsageError
from tests.e2e.test_dlq import refused, sends
from tests.support import framings
from tests.support.pipeline import Pipeline, application, encoded, eventually, workers
from tests.support.services import environment_of, fresh_settings

TO_NYC = [
    {"op": "test", "path": "/facts/region", "value": "Queens"},
    {"op": "replace", "path": "/facts/region", "value": "nyc"},
]


@pytest.fixture(scope="module")
def registry():
    with framings.RegistryServer() as server:
        yield server


@pytest.fixture(scope="module")
def live(services, registry, tmp_path_factory):
    with fresh_settings(services, tmp_path_factory.mktemp("dlq")) as settings, pytest.MonkeyPatch.context() as patch:
        for name, value in (environment_of(settings) | registry.variables).items():
            patch.setenv(name, value)
        migrate(local_actor(), settings)
        with capture_logs(), workers(settings, ["fused", "segment", "recorder"]):
            yield Pipeline(settings)


def run(app, *arguments, code=0, input=None):
    done = CliRunner().invoke(app, arguments, input=input, catch_exceptions=False, env={"COLUMNS": "200"})
    assert done.exit_code == code, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def patched(tenant, patch, *more, code=0):
    command = ("replay", "--tenant", tenant, "--patch", "-", "--reason", "Ticket 7", "--operator", "oli", "--json")
    return run(dlq.app, *command, *more, code=code, input=json.dumps(patch))


def by_id(answer, *names):
    return {each["request_id"]: tuple(each[name] for name in names) for each in answer["letters"]}


def worksheet(live, request_id, tenant):
    (explained,) = explain.show(local_actor(), live.settings, Decisions(tenant, key=request_id))
    return explained, report.decision_content(explained, lambda rule: "")


def edited(explained):
    return [fact.name for fact in explained.fact_rows() if fact.origin == "operator"]


def edits(live, tenant):
    query = (
        "SELECT operator, reason, path, was, now FROM operator_edits WHERE tenant = {t:String} ORDER BY attempt, path"
    )
    return [tuple(row.values()) for row in live.sql(query, {"t": tenant})]


def test_letters_group_by_field_and_value_but_never_by_a_sensitive_one(live):
    faults = [{"region": "Queens"}] * 2 + [{"region": 'The "Bronx" '}, {"household_size": -1}, {"program": "snap-nj"}]
    faults += [{"elderly_or_disabled": "epilepsy"}, {"elderly_or_disabled": "asthma"}, {"as_of": "03/04/2026"}]
    refused(live, [application(f"g{n}", tenant="groups", **fault) for n, fault in enumerate(faults)])
    expected = {("region", "Queens"): 2, ("region", 'The "Bronx" '): 1, ("household_size", "-1"): 1}
    expected |= {("program", "snap-nj"): 1, ("elderly_or_disabled", ""): 2, ("as_of", "03/04/2026"): 1}

    listing = ("list", "--tenant", "groups")
    groups = run(dlq.app, *listing, "--group-by", "field,value", "--json")
    assert {(group["field"], group["value"]): group["letters"] for group in groups} == expected
    paged = lists.groups(local_actor(), live.settings, Selection("groups"), Paging(20), by_value=True)
    assert {(group.field, group.value): group.letters for group in paged.items} == expected
    assert "Queens" in (table := run(dlq.app, *listing)) and "epilepsy" not in table
    assert run(dlq.app, *listing, "--value", "epilepsy", "--json") == []

    queens = ("--tenant", "groups", "--field", "region", "--value", "Queens", "--json")
    assert {each["request_id"] for each in run(dlq.app, "list", *queens)} == {"g0", "g1"}
    assert len(lists.letters(local_actor(), live.settings, Selection("groups", value="Queens"), Paging(9)).items) == 2
    assert by_id(run(dlq.app, "discard", "--reason", "A test.", *queens), "result").keys() == {"g0", "g1"}


def test_the_dry_run_writes_nothing_and_predicts_what_the_patch_then_does(live):
    def letter(request_id, **changes):
        return application(request_id, tenant="mixed", **{"region": "Queens"} | changes)

    period = {"period": {"from": "2026-03-10", "to": "2027-02-28"}, "subject_id": "case-1"}
    live.decide([letter("twin", region="nyc"), letter("taken", region="nyc", assets=1)])
    faulty = [letter("good"), letter("rich", earned_income=90000), letter("worse", household_size=-1)]
    faulty += [letter("twin"), letter("taken"), letter("bronx", region="Bronx"), letter("long", **period)]
    receipts = refused(live, [*faulty, b'{"tenant": "mixed", "request_id": "torn", "facts": {'])
    written = len(live.messages("guarded")), len(live.messages("operators"))

    dry = patched("mixed", TO_NYC, "--dry-run")
    assert (len(live.messages("guarded")), len(live.messages("operators"))) == written
    assert dry["predicted"] == {
        "decided eligible": 2,
        "decided ineligible": 1,
        "duplicate": 1,
        "failed INVALID_FACT": 1,
        "failed REQUEST_ID_CONFLICT": 1,
    }
    real = patched("mixed", TO_NYC, code=1)
    for each in dry["letters"]:
        each["result"] = each["predicted"] or each["result"]
    assert by_id(dry, "result", "detail", "trace_id") == by_id(real, "result", "detail", "trace_id")
    assert by_id(real, "result", "detail")["bronx"] == ("unfit", "/facts/region has another value.")
    assert by_id(real, "result")["torn"] == ("unfit",)

    assert patched("mixed", TO_NYC, code=1)["counts"] == {"skipped": 2, "unfit": 2}
    assert [sends(live, receipts)[receipt] for receipt in receipts] == [1, 1, 1, 1, 1, 0, 1, 0]


def test_of_a_request_that_was_changed_and_refused_again_only_the_later_version_is_sent(live):
    def versions(request_id, later_region):
        sent = ({"region": "Queens", "earned_income": 90000}, {"region": later_region})
        return [refused(live, [application(request_id, tenant="resent", **each)])[0] for each in sent]

    (old, new), (outdated, unchosen) = versions("both", "Queens"), versions("one", "Bronx")
    for more in (["--dry-run"], []):
        letters = patched("resent", TO_NYC, "--value", "Queens", *more)["letters"]
        details = {each["receipt"]: each["detail"] for each in letters}
        assert details[new] == "eligible" and new in details[old] and unchosen in details[outdated]
    assert sends(live, [old, new, outdated, unchosen]) == {new: 1}
    assert by_id(patched("resent", TO_NYC, outdated), "result", "detail") == {"one": ("decided", "ineligible")}


@pytest.mark.slow
def test_rival_amendments_are_predicted_and_all_that_inherit_an_edit_show_it(live):
    case = {"tenant": "amending", "subject_id": "case-1", "program": "snap-ny"}
    refused(live, [application("app", region="Queens", period={"from": "2026-03-10", "to": "2027-02-28"}, **case)])
    patched("amending", TO_NYC)
    change = case | {"amends": "app", "as_of": "2026-07-20"}
    rivals = [{"request_id": f"c{n}", "changes": [{"on": "2026-05-12", "facts": {"wage": n}}]} for n in (1, 2)]
    refused(live, [change | each for each in rivals])
    rename = [{"op": "move", "from": "/changes/*/facts/wage", "path": "/changes/*/facts/earned_income"}]
    assert patched("amending", rename, "--dry-run")["predicted"] == {"decided eligible": 2}
    assert by_id(patched("amending", rename), "result", "detail") == dict.fromkeys(
        ("c1", "c2"), ("decided", "eligible")
    )
    for request_id in ("c1", "c2"):
        explained, page = worksheet(live, request_id, "amending")
        assert [len(each.edits) for each in explained.corrected if each.request_id in ("app", request_id)] == [1, 1]
        assert edited(explained) == ["region"] and "In the earlier request app" in page


def test_a_patch_needs_a_reason_and_leave_to_change_whose_request_it_is(live):
    (receipt,) = refused(live, [application("whose", tenant="first", subject_id="ann", region="Queens")])
    with pytest.raises(UsageError, match="--reason"):
        run(dlq.app, "replay", receipt, "--patch", "-", input=json.dumps(TO_NYC))
    for change, flag in (
        ({"tenant": None}, "tenant"),
        ({"subject_id": "bob"}, "subject"),
        ({"subject_id": None}, "subject"),
    ):
        (left,) = patched("first", change, code=1)["letters"]
        assert left["result"] == "unfit" and f"--allow-{flag}-change" in left["detail"]
    assert not sends(live, [receipt])

    moved = patched("first", {"subject_id": "bob", "facts": {"region": "nyc"}}, "--allow-subject-change")
    assert moved["counts"] == {"decided": 1}
    explained, page = worksheet(live, "whose", "first")
    assert '"ann' not in explained.record.body.replace("\\", "") and "Queens" not in page + explained.record.body
    assert [row[2:4] for row in edits(live, "first")] == [
        ("/facts/region", '"[withheld]"'),
        ("/subject_id", '"[withheld]"'),
    ]


def test_the_trail_shows_each_edit_of_a_chain_beside_the_original(live):
    sent = application("chain", tenant="chain", region="Queens", household_size="<b>3", assets="lots")
    (receipt,) = refused(live, [sent])
    patched("chain", TO_NYC, code=1)
    run(dlq.app, "replay", receipt, code=1)
    whole = encoded(application("chain", tenant="chain", region="nyc", assets=10))
    run(dlq.app, "replay", receipt, "--payload", "-", "--operator", "pat", "--reason", "Rang them", input=whole)

    assert edits(live, "chain") == [
        ("oli", "Ticket 7", "/facts/region", '"Queens"', '"nyc"'),
        ("pat", "Rang them", "/facts/assets", '"lots"', "10"),
        ("pat", "Rang them", "/facts/household_size", '"<b>3"', "3"),
    ]
    joined = "SELECT edited_by, original FROM eligibility_traces JOIN dead_letters USING receipt WHERE tenant = 'chain'"
    assert live.sql(joined) == [{"edited_by": ["oli", "pat"], "original": encoded(sent).decode()}]
    explained, page = worksheet(live, "chain", "chain")
    assert sorted(edited(explained)) == ["assets", "household_size", "region"]
    assert explained.corrected[0].original == encoded(sent).decode()
    assert "as corrected by an operator" in page and "as received" not in page and "<b>3" not in page
    shown = run(audit.app, "show", "chain", "--tenant", "chain")
    for words in ("by oli (asserted)", "Rang them", '/facts/region: "Queens" -> "nyc"', f"dlq show {receipt}"):
        assert words in shown
    assert "region = nyc  [operator]" in shown


@pytest.mark.slow
def test_a_correction_that_an_earlier_release_left_unmarked_is_shown_too(live, monkeypatch):
    (receipt,) = refused(live, [application("old", tenant="old", region="Queens", assets="lots")])
    with monkeypatch.context() as earlier:
        earlier.setattr(origins, "replay", lambda t, origin, send=origins.replay: send(t, replace(origin, edits=())))
        whole = encoded(application("old", tenant="old", region="Queens", assets=10))
        run(dlq.app, "replay", receipt, "--payload", "-", "--operator", "pat", "--reason", "Then", input=whole, code=1)
    patched("old", TO_NYC)
    assert [row[:3] for row in edits(live, "old")] == [("pat", "Then", ""), ("oli", "Ticket 7", "/facts/region")]
    explained, _ = worksheet(live, "old", "old")
    assert [(edit.operator, edit.changes[0].was) for edit in explained.corrected[0].edits] == [
        ("pat", '"lots"'),
        ("oli", '"Queens"'),
    ]


@pytest.mark.slow
def test_a_reviewer_is_told_of_an_edit_and_the_resolution_shows_it(live):
    refused(live, [application("form", tenant="reviewed", region="Queens", document="We are three.")])
    assert by_id(patched("reviewed", TO_NYC), "detail") == {"form": ("needs_review",)}
    shown = run(review.app, "show", "form", "--tenant", "reviewed")
    assert "Corrected by the operator oli" in shown and re.search(r"region\W+nyc\W+operator", shown)
    run(review.app, "resolve", "form", "--tenant", "reviewed", "--reviewer", "kim", "--verdict", "approve")
    decisions = explain.show(local_actor(), live.settings, Decisions("reviewed", key="form"))
    assert [edited(each) for each in decisions] == [["region"], ["region"]]


@pytest.mark.slow
def test_one_value_is_replaced_among_people_and_only_their_rows_are_the_operators(live):
    members = [{"id": "p1", "Age": 40}, {"id": "p2", "Age": "newborn"}]
    request = {"request_id": "home", "tenant": "people", "program": "snap-us", "as_of": "2026-03-10"}
    refused(live, [request | {"facts": {"state": "NY", "members": members}}])
    each = {"path": "/facts/members/*/Age"}
    patch = [each | {"op": "test", "value": "newborn"}, each | {"op": "replace", "value": 0}]
    assert patched("people", patch, "--field", "members[].age", "--value", "newborn")["counts"] == {"decided": 1}
    assert edited(worksheet(live, "home", "people")[0]) == ["members[p2]"]


def test_a_patch_reaches_the_request_inside_a_framing(live, registry):
    names = ("structured", "connect", "avro")
    refused(live, [framings.FRAMINGS[x][1](registry, framings.plain(x, assets=-5))["value"] for x in names])
    assert patched("default", {"facts": {"assets": 5}})["counts"] == {"decided": 3}
    assert [(path, Decimal(was.strip('"')), now) for *_, path, was, now in edits(live, "default")] == [
        ("/facts/assets", -5, "5")
    ] * 3


def test_a_dry_run_asks_no_source_and_says_so(live):
    refused(live, [{"request_id": "trip", "tenant": "trips", "program": "airline", "facts": {"booking": "R1"}}])
    rename = [{"op": "move", "from": "/facts/booking", "path": "/facts/reservation_id"}]
    (foreseen,) = patched("trips", rename, "--dry-run")["letters"]
    assert foreseen["predicted"] == "unknown" and "reservations" in foreseen["detail"]


@pytest.mark.slow
def test_groups_and_edits_go_with_an_erasure(live):
    refused(
        live,
        [application(f"e{n}", tenant="erasing", subject_id="zelda", region=x) for n, x in enumerate(("Queens", "Ys"))],
    )
    assert patched("erasing", TO_NYC, code=1)["counts"] == {"decided": 1, "unfit": 1}
    groups = ("list", "--tenant", "erasing", "--status", "all", "--group-by", "value", "--json")
    assert (len(run(dlq.app, *groups)), len(edits(live, "erasing"))) == (2, 1)
    erase(local_actor(), live.settings, Person("erasing", "zelda"), "Asked for.")
    assert (run(dlq.app, *groups), edits(live, "erasing")) == ([], [])


def test_a_sender_cannot_mark_a_request_as_an_operators(live):
    (receipt,) = refused(live, [application("marked", tenant="marks", region="Queens")])
    patched("marks", TO_NYC)
    (real,) = (m for m in live.messages("operators") if f'"{receipt}"' in str(m.headers()))
    copy = client.Output(
        Topics(live.settings).name("intake"), None, encoded(application("copy", tenant="marks")), real.headers()
    )
    client.deliver_all(client.producer(live.settings), [copy])
    query = "SELECT edited_by FROM eligibility_traces WHERE tenant = 'marks' AND request_id = 'copy'"
    assert eventually(lambda: live.sql(query)) == [{"edited_by": []}]
    assert not worksheet(live, "copy", "marks")[0].corrected
    assert live.decide([application("field", tenant="marks", edits=[])])[0]["reason_code"] == "UNKNOWN_FIELD"


def test_a_stopped_run_is_run_again_and_patches_nothing_twice(live):
    receipts = refused(live, [application(f"s{n}", tenant="stopped", region="Queens", history=[]) for n in range(4)])
    growing = Correction(Patch(b'[{"op": "add", "path": "/history/-", "value": {"role": "user", "content": "Hi"}}]'))
    asked = local_actor(), live.settings, Selection("stopped")
    with closing(replay(*asked, Options("Why", growing, rate=4, wait=False))) as first:
        next(first)
    assert sends(live, receipts).total() == 1
    assert {each.result for each in replay(*asked, Options("Why", growing))} <= {"failed", "skipped"}
    assert sends(live, receipts) == dict.fromkeys(receipts, 1)


@pytest.mark.slow
def test_one_patch_corrects_ten_thousand_letters(live):
    incomes = (application(f"m{n}", tenant="many", region="Queens", earned_income=n) for n in range(10_000))
    live.send(incomes)
    count = "SELECT count() AS n FROM dead_letters WHERE tenant = 'many' AND status = 'open'"
    eventually(lambda: time.sleep(1) or live.sql(count) == [{"n": 10_000}], 600)
    answers = {}
    for name, more in (("dry run", ["--dry-run"]), ("patch", ["--timeout", "300"])):
        started = time.monotonic()
        answers[name] = patched("many", TO_NYC, "--field", "region", "--value", "Queens", *more)
        print(f"The {name} took {time.monotonic() - started:.0f} s.")
    assert answers["patch"]["counts"] == {"decided": 10_000}
    assert by_id(answers["dry run"], "predicted", "detail") == by_id(answers["patch"], "result", "detail")
    assert len(edits(live, "many")) == 10_000 and live.sql(count) == [{"n": 0}]
