from decisis.operations.access import Actor
from decisis.operations.audit.erasure.erase import erase
from decisis.operations.audit.erasure.person import Person
from tests.support.pipeline import application
from tests.support.trail import audit

def test_a_person_is_erased(pipeline, capsys):
    pipeline.decide([application("a", subject_id="s"), application("b", subject_id="t"), application("c", subject_id="s", household_size=0)])
    done = erase(Actor("x"), pipeline.settings, Person("default", "s"), "why s")
    assert len(done.records) == 2
    assert pipeline.sql("SELECT request_id FROM trace_log WHERE request_id != ''") == [{"request_id": "b"}]
    code, out, _ = audit(pipeline.settings, capsys, "verify")
    assert (code, "Erased: 2 records" in out) == (0, True), out
