import json
import socket

import pytest

from decisis.operations.audit.reproduce import Reproducer
from decisis.operations.audit.selection import Selection
from tests.support.checks import resolution
from tests.support.pipeline import application
from tests.support.trail import CER_REQUEST, CLINIC, rehashed, visit


def reproduced(trail, **selection):
    return Reproducer(trail.auditor).run(Selection(**selection).records(trail.auditor))


def test_every_kind_of_decision_is_made_again_with_the_pack_gone_and_only_clickhouse_in_reach(trail, monkeypatch):
    text = json.dumps(application("wide"))
    records = trail.decide(
        [
            visit("sourced", claims={"bills": "7772"}),
            visit("waits", size=7, subject_id="case-1"),
            visit("undetermined", income=None),
            application("legacy", earned_income="$2,400.00"),
            text.encode("utf-16"),
            text.replace("wide", "marked").encode("utf-8-sig"),
            CER_REQUEST.read_bytes(),
            {"request_id": "asks", "question": "What counts as income for SNAP?"},
        ]
    )
    records += trail.decide([resolution("waits", facts={"size": 6})], channel="operators")
    assert {record.kind for record in records} == {"decision"}
    ports, connect = set(), socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: (ports.add(to[1]), connect(self, to))[1])
    (trail.pack / "rules.xml").unlink()
    try:
        result = reproduced(trail)
    finally:
        (trail.pack / "rules.xml").write_text(CLINIC)
    assert (result.differences, result.compared, result.questions) == ([], 9, 1)
    assert all(f":{port}/" in trail.settings.clickhouse_auditor_url.get_secret_value() for port in ports)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "200.26",
            "900.26",
            [("outputs.award", "900.26", "200.26"), ("steps[AWARD@1.0.0].results.award", "900.26", "200.26")],
        ),
        ('"outcome":"eligible"', '"outcome":"ineligible"', [("outcome", "ineligible", "eligible")]),
        ('"size":2', '"size":3', [("case.facts.size", 3, 2)]),
    ],
)
def test_every_difference_is_reported_by_its_path(trail, old, new, expected):
    record, _ = trail.decide([visit("v-1"), visit("v-2")])
    assert old in record.body
    trail.overwrite([rehashed(record, body=record.body.replace(old, new))])
    result = reproduced(trail)
    assert (result.ok, result.compared, result.different) == (False, 2, 1)
    assert [(d.field, d.stored, d.reproduced) for d in result.differences] == expected


def test_a_changed_input_or_answer_or_owner_shows(trail):
    first, second, third = trail.decide([visit(f"v-{n}", subject_id="case-1") for n in range(3)])
    trail.overwrite(
        [
            rehashed(first, body=first.body.replace('\\"1970.25', '\\"2970.25')),
            rehashed(second, body=second.body.replace('"fields":{"bills":"7771"}', '"fields":{"bills":"1"}')),
            rehashed(third, subject_id="case-2"),
        ]
    )
    fields = {(d.request_id, d.field) for d in reproduced(trail).differences}
    assert {("v-0", "request_hash"), ("v-0", "outcome"), ("v-1", "outcome"), ("v-2", "subject_id")} <= fields


def test_a_decision_that_cannot_be_made_again_is_a_difference_not_a_crash(trail, capsys):
    broken, _ = trail.decide([visit("v-1"), visit("v-2")])
    trail.overwrite([rehashed(broken, body="{}")])
    trail.tamper("TRUNCATE TABLE ruleset_log")
    code, out, _ = trail.cli(capsys, "reproduce")
    assert code == 1 and "is not a trace" in out and "is not stored" in out and "2 DIFFERENT" in out


def test_filters_choose_the_decisions_and_one_that_matches_nothing_is_an_error(trail, capsys):
    first, *_ = trail.decide([visit("v-1", subject_id="p"), visit("v-2", income=9000, tenant="b"), application("s")])
    for args, count in [
        ([], 3),
        ([first.trace_id], 1),
        ([first.request_hash], 1),
        (["--subject", "p"], 1),
        (["--tenant", "default", "--program", "clinic"], 1),
        (["--outcome", "ineligible"], 1),
        (["--ruleset", "1.0.0", "--since", "2020-01-01", "--limit", 2], 2),
    ]:
        code, out, _ = trail.cli(capsys, "reproduce", "--json", *args)
        assert (code, json.loads(out)["compared"]) == (0, count), args
    for args, said in [(["--until", "2020-01-01"], "No stored decision"), (["--since", "May"], "not a date")]:
        code, _, err = trail.cli(capsys, "reproduce", *args)
        assert code == 2 and said in err
