"""Which records are a person's, and how `verify` tells an erasure from a deletion. No Kafka is used."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from decisis.operations.access import Actor
from decisis.operations.audit.erasure import holds, removal
from decisis.operations.audit.erasure.erase import erase
from decisis.operations.audit.erasure.expire import Expiry, _expiring, expire
from decisis.operations.audit.erasure.person import Person, find
from decisis.operations.audit.findings import Verification
from decisis.operations.audit.verify import MAX_LAG, gather, verify_record
from infra.clickhouse.eraser import Eraser
from schemas.errors import UsageError
from schemas.parsed import Identity
from schemas.trace import Action
from tests.support.checks import resolution
from tests.support.erasure import delete, stubs_for
from tests.support.trail import rehashed, visit

ANN = Person("default", "ann")


def hashes(records):
    return {record.record_hash for record in records}


def found(trail, person=ANN, **options):
    return hashes(row.stub for row in find(trail.auditor, person, **options).rows)


def kinds(result):
    return {finding.kind for finding in result.findings}


def conflict(trail, request):
    """As the registrar refuses an id that is already decided."""
    (letter,) = trail.decide([request | {"program": "none"}], store=False)
    return trail.store([rehashed(letter, body=letter.body.replace("UNKNOWN_PROGRAM", "REQUEST_ID_CONFLICT"))])[0]


def test_links_lead_to_what_names_nobody_and_to_no_one_else(trail):
    decided, waits, garbled, first_try = trail.decide(
        [visit("a-1", subject_id="ann"), visit("a-2", size=7, subject_id="ann"), b"\xff", visit("a-3", size=0)]
    )
    hers = [decided, waits, garbled, first_try, trail.repeat(decided, "again:0:1"), trail.act("replay", garbled)]
    hers += trail.decide([visit("a-4", subject_id="ann")], receipt=garbled.receipt, attempt=1)
    hers += trail.decide([resolution("a-2")], channel="operators")
    hers += trail.decide(
        [visit("a-3", subject_id="ann"), visit("a-5", supersedes="a-1"), visit("a-6", supersedes="a-5")]
    )
    hers += trail.decide([b'{"tenant": "default", "facts": {"size": 1,}, "subject_id": "ann"}'])
    hers.append(trail.act("notice", replace(decided, receipt="")))

    north = trail.decide([visit("a-1", subject_id="ann", tenant="north")])
    reused = conflict(trail, visit("a-1", subject_id="bob"))
    bobs = [reused, trail.act("discard", reused), *trail.decide([visit("b-1", subject_id="bob"), visit("b-2")])]
    hers.append(conflict(trail, visit("b-1", subject_id="ann")))
    hers.append(conflict(trail, visit("b-2", subject_id="ann")))
    trail.decide([visit("other", subject_id="anna"), visit("nobody")])

    assert found(trail) == hashes(hers)
    assert found(trail, Person("north", "ann")) == hashes(north)
    assert found(trail, Person("default", "bob")) == hashes(bobs[:3])


def test_a_corrected_letter_goes_with_its_result_but_never_to_another_tenant(trail):
    mistyped, misfiled = trail.decide(
        [visit("a-1", size=0, subject_id="bob"), visit("a-2", size=0, subject_id="ann", tenant="north")]
    )
    note = trail.act("replay", mistyped)
    right = trail.decide([visit("a-1", subject_id="ann")], receipt=mistyped.receipt, attempt=1)
    right += trail.decide([visit("a-2", subject_id="ann")], receipt=misfiled.receipt, attempt=1)
    assert found(trail) == hashes([mistyped, note, *right])
    assert list(find(trail.auditor, ANN).uncertain) == [misfiled.receipt]
    assert found(trail, Person("default", "bob")) == hashes([mistyped])


def test_a_letter_that_may_be_anothers_is_listed_and_taken_only_on_an_operators_word(trail):
    cut, row = trail.decide([b'{"request_id": "x", "subject_id": "ann", "facts": {"ss', b"x,ann,987-65-4320"])
    trail.decide([b"x,joanna,1"])
    assert found(trail) == hashes([cut])  # there is only one tenant
    (theirs,) = trail.decide([visit("n-1", subject_id="ann", tenant="north")])
    assert found(trail) == set()
    assert find(trail.auditor, ANN).uncertain.keys() == {cut.receipt, row.receipt}
    assert found(trail, receipts=[row.receipt]) == hashes([row])
    for receipt in (theirs.receipt, "mistyped"):
        with pytest.raises(UsageError, match="names another person or tenant"):
            found(trail, receipts=[receipt])


def test_an_erasure_verifies_at_every_step_and_a_row_that_stays_is_reported(trail, records):
    stubs, order = stubs_for(trail, [records[0], records[2], records[5]], chain="c:1")
    trail.store([order])
    trail.sign()
    trail.writer.insert_stubs(stubs)
    result = trail.verify_rows()
    assert (result.ok, result.erased, result.erasures, result.erasing) == (True, 3, 1, 3)
    assert kinds(trail.verify_rows(max_lag=timedelta(0))) == {"not_erased"}

    removal.finish(trail.settings, Eraser.of(trail.settings), "default", 60)
    trail.writer.insert_stubs(stubs)
    trail.sign()
    result = trail.verify_rows(max_lag=timedelta(0))
    assert (result.findings, result.records, result.erased, result.erasing) == ([], 9, 3, 0)

    delete(trail, [records[1]])
    assert kinds(trail.verify_rows()) == {"deleted"}


@pytest.mark.parametrize(
    "trick", ["no record", "unsigned", "within the signed length", "added to a true one", "changed", "cut out"]
)
def test_the_administrator_cannot_pass_a_deletion_off_as_an_erasure(trail, records, trick):
    victim, before = records[2], dict(trail.heads)
    stubs, order = stubs_for(trail, [victim])
    if trick == "unsigned":
        trail.store([order])
    elif trick == "within the signed length":  # Kafka is two records ahead of the recorder
        trail.heads = before
        trail.decide([visit("late-1"), visit("late-2")], store=False)
        trail.sign()
        trail.store([order])
    elif trick != "no record":
        trail.heads = before
        true, order = stubs_for(trail, [records[3], *[victim] * (trick != "added to a true one")])
        trail.store([order])
        trail.sign()
        stubs = {
            "added to a true one": [*true, replace(stubs[0], erasure_id=order.trace_id, erased_ms=order.recorded_ms)],
            "changed": [replace(true[0], outcome="ineligible"), *true[1:]],
            "cut out": true[:1],
        }[trick]
    trail.admin.insert_stubs(stubs)

    removal.finish(trail.settings, Eraser.of(trail.settings), None, 60)
    assert trail.sql("SELECT count() AS n FROM trace_log WHERE subject_id = 'case-1'") == [{"n": 6}]

    delete(trail, [victim])
    assert kinds(trail.verify_rows()) == {"forged_erasure"}
    evidence = gather(trail.auditor, trail.keys.public_keys(), (), MAX_LAG, Verification())
    assert "forged_erasure" in kinds(verify_record(trail.auditor, records[1], evidence))


def test_a_record_that_the_administrator_edited_to_be_due_is_neither_erased_nor_expired(trail, tmp_path, monkeypatch):
    trail.decide([visit("n-1", subject_id="bob", tenant="north")])
    trail.tamper("ALTER TABLE trace_log UPDATE subject_id = 'ann', tenant = 'default' WHERE request_id = 'n-1'")
    with pytest.raises(UsageError, match="Record 1 of the chain c:0 was edited"):
        erase(Actor("officer"), trail.settings, ANN, "r")

    (tmp_path / "tenants.toml").write_text("version = 1\n[tenants.default]\nretention_days = 1\n")
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(tmp_path / "tenants.toml"))
    with pytest.raises(UsageError, match="was edited"):
        expire(Actor("officer"), trail.settings, dry_run=True, now=datetime(2200, 1, 1, tzinfo=UTC))


def test_a_lifted_hold_expires_before_its_release_and_so_is_never_in_force_again(trail):
    def act(action_id, name, chain, **details):
        done = Action(action_id, name, "officer", datetime.now(UTC), details={"subject_id": "ann", **details})
        return trail.link("action", Identity(action_id, tenant="default"), "", done, chain)

    trail.store([act("h", "hold", "c:1"), act("r", "release", "c:0", hold_id="h")])
    due = _expiring(
        trail.auditor, Expiry("default", 1, datetime(2200, 1, 1, tzinfo=UTC)), holds.in_force(trail.auditor)
    )
    assert [stub.action_id for stub in due] == ["h", "r"]


def test_a_neighbour_of_an_erased_record_still_verifies_and_cannot_be_edited_behind_the_stub(trail, records):
    (stub,), order = stubs_for(trail, [records[2]])
    trail.store([order])
    trail.sign()
    trail.writer.insert_stubs([stub])
    delete(trail, [records[2]])
    evidence = gather(trail.auditor, trail.keys.public_keys(), (), MAX_LAG, Verification())
    assert verify_record(trail.auditor, records[1], evidence).findings == []

    edited = rehashed(records[1], subject_id="someone-else")
    trail.overwrite([edited])
    trail.tamper("TRUNCATE TABLE stub_log")
    trail.admin.insert_stubs([replace(stub, prev_hash=edited.record_hash)])
    assert kinds(verify_record(trail.auditor, edited, evidence)) == kinds(trail.verify_rows()) == {"forged_erasure"}
