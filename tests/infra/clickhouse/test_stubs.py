"""A place that has a stub is passed over, even while its row is still there."""

import re

from infra.clickhouse.migrations import migrations
from schemas.erasure import Stub
from schemas.jsonio import dumps
from tests.support.trail import visit


def stub_of(record):
    same = {name: getattr(record, name) for name in Stub.__struct_fields__ if hasattr(record, name)}
    return Stub(**same, attempt=0, action_id="", month="2026-03", outcome="eligible", cause="erase")


def test_every_view_of_the_records_has_the_condition():
    views = [view for each in migrations() for view in each.sql.split("CREATE OR REPLACE VIEW ")[1:]]
    reading = [view for view in views if re.search(r"\$db\.trace_log", view)]
    assert len(reading) > 10
    assert [view.split()[0] for view in reading if "$not_erased" not in view] == []


def test_views_look_ups_and_inserts_pass_over_a_stub(trail):
    gone, kept = trail.decide([visit("gone", as_of="2026-03-10"), visit("kept", as_of="2026-03-10")])
    trail.writer.insert_stubs([stub_of(gone)] * 2)
    assert trail.sql("SELECT request_id FROM eligibility_traces") == [{"request_id": "kept"}]
    assert trail.sql("SELECT DISTINCT request_id FROM rule_steps") == [{"request_id": "kept"}]
    assert trail.auditor.decisions([gone.trace_id, kept.trace_id]) == [kept]
    assert trail.sql("SELECT decisions, erased FROM decision_counts") == [{"decisions": 2, "erased": 1}]

    trail.tamper("TRUNCATE TABLE trace_log")
    trail.writer.insert_records([dumps(gone), dumps(kept)])
    assert trail.sql("SELECT request_id FROM trace_log") == [{"request_id": "kept"}]
