"""Who read whose record."""

import pytest

from decisis.operations import reading, submit
from decisis.operations.access import Actor
from decisis.operations.audit.erasure.erase import erase
from decisis.operations.audit.erasure.person import Person
from schemas.errors import Unavailable
from tests.e2e.test_http import serving
from tests.support.pipeline import application, eventually, running
from tests.support.rollouts import decisis

LOG = "SELECT how, reader, identity, subject_id FROM access_log ORDER BY at"


@pytest.mark.slow
def test_each_reading_is_on_record_even_if_kafka_is_down_and_goes_with_the_person(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "kim")
    settings = settings.replace(sweep_seconds=3600)  # or `serve` would send the spool first
    with running(settings, fused=True) as pipeline, serving(settings) as http:
        sent = [application("a", subject_id="ann"), application("b", subject_id="bob", assets="x")]
        decided, _ = pipeline.decide(sent)
        commands = {
            "audit show": ["--subject", "ann"],
            "audit reproduce": ["a"],
            "audit prove": ["a", "-o", tmp_path / "proof"],
            "case show": ["ann"],
            "dlq show": ["b"],
        }
        for how, arguments in commands.items():
            assert decisis(*how.split(), *arguments, settings=settings).code == 0
        assert decisis("audit", "show", "nothing", settings=settings).code == 2
        assert http.get(f"/v1/decisions/{decided['trace_id']}").status_code == 200
        expected = [(how, "kim", "asserted", "bob" if how == "dlq show" else "ann") for how in commands]
        expected.append(("GET /v1/decisions", "api key", "verified", "ann"))
        eventually(lambda: len(pipeline.sql(LOG)) == len(expected))
        assert [tuple(row.values()) for row in pipeline.sql(LOG)] == expected

        def down(*_):
            raise Unavailable("Kafka is down.")

        with monkeypatch.context() as patch:
            patch.setattr("decisis.operations.actions.record", down)
            reading.record(settings, Actor("lee"), "console", [reading.Seen("default", "bob")])
            reading.record(settings, Actor("lee"), "console", [reading.Seen("default", "ann")])
        erase(Actor("officer"), settings, Person("default", "ann"), "Order 9")
        assert submit.send_spool(settings) == 1
        eventually(lambda: len(pipeline.sql(LOG)) == 2)
        assert [(row["reader"], row["subject_id"]) for row in pipeline.sql(LOG)] == [("kim", "bob"), ("lee", "bob")]
