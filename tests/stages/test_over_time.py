"""An amendment through all six stages, and made again from its own trace."""

import msgspec
import pytest

from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from schemas.jsonio import dumps
from schemas.results import trace_of
from schemas.trace import Trace
from stages.guardrail.sensitive import secrets_of
from stages.rule_evaluate import redo
from tests.support.case_life import change, in_snap_ny
from tests.support.snap import shipped


@pytest.fixture(scope="module")
def traces():
    case = {"program": "snap-ny", "subject_id": "c"}
    facts = in_snap_ny(1, other=1000, rent=500, old=True, medical=77)
    left_out = change("2026-01-16", {"Earned Income": "$400", "medical_cost": 235}, "2026-04-06", "household_error")
    requests = [
        {
            "request_id": "a",
            "as_of": "2026-01-16",
            "period": {"from": "2026-01-16", "to": "2026-12-31"},
            "facts": facts,
        },
        {"request_id": "b", "as_of": "2026-04-06", "amends": "a", "changes": [left_out]},
        {"request_id": "c", "as_of": "2026-10-01", "amends": "b"},
    ]
    envelopes = InProcess(LocalPorts((), False)).envelopes(dumps(case | request) for request in requests)
    return [msgspec.json.decode(dumps(trace_of(envelope)), type=Trace) for envelope in envelopes]


def test_each_decision_of_a_chain_reproduces_from_its_own_trace_alone(traces):
    assert [trace.evaluated.evaluation.overpaid not in (None, "0") for trace in traces] == [False, True, False]
    for trace in traces:
        case, evaluation = redo(shipped("snap-ny"), trace)
        assert (dumps(case), dumps(evaluation)) == (dumps(trace.validated.case), dumps(trace.evaluated.evaluation))


def test_an_amendment_shows_its_latest_facts_and_the_guardrail_knows_the_earlier_secrets_too(traces):
    last = traces[-1]
    assert last.validated.case.facts["earned_income"] == "400.00"
    assert len(secrets_of(last.validated, last.evaluated)) == 2  # medical costs of 77, and then of 235
