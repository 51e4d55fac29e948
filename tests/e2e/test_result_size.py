"""One limit on a result's size, whoever decides."""

from pathlib import Path

import pytest

from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from infra.settings import SizeSettings
from tests.support.native import pack, rule
from tests.support.pipeline import encoded, running

ECHO = pack(
    '<condition name="note" type="STRING"/><condition name="items" type="LIST"><item type="INTEGER"/></condition>',
    rule("copies = [note for item in items]\neligible = true"),
    '<output name="copies"/>',
)


def request(copies):
    """Quotation marks grow most when a trace is escaped."""
    return {"request_id": f"r{copies}", "program": "p", "facts": {"note": '"' * 250, "items": [1] * copies}}


def said(results):
    return [(result["outcome"], result.get("stage"), result.get("message")) for result in results]


@pytest.mark.slow
def test_decide_and_the_workers_refuse_the_same_result_and_the_largest_fits_a_message(settings, tmp_path, monkeypatch):
    (folder := Path(tmp_path, "p")).mkdir()
    (folder / "r.xml").write_bytes(ECHO["r.xml"])
    requests = [request(2000), request(2200)]
    alone = said(InProcess(LocalPorts([folder])).results(map(encoded, requests)))
    refusal = "rejected", "rule-evaluate", "The result is past the limit of 2 MiB. Send fewer or shorter list items."
    assert alone == [("eligible", None, None), refusal]
    with running(settings, [folder]) as pipeline:
        assert said(pipeline.decide(requests)) == alone
        assert 3 << 20 < max(map(len, pipeline.messages("traces"))) < SizeSettings().message_bytes

    monkeypatch.setenv("DECISIS_MESSAGE_BYTES", str(16 << 20))
    assert said(InProcess(LocalPorts([folder])).results([encoded(requests[1])])) == alone[:1]
