"""The audit on what the real pipeline wrote, and on a local server of its own."""

import hashlib
import json

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from decisis.operations.access import local_actor
from decisis.operations.audit.logins import add_login, remove_login
from infra.clickhouse.client import Client
from infra.local.stack import LocalStack
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from tests.support.pipeline import application, eventually, running
from tests.support.services import environment_of
from tests.support.trail import Trail, audit, visit


def test_what_the_pipeline_wrote_verifies_reproduces_and_follows_the_documented_scheme(settings, capsys):
    def answer(*args, **variables):
        code, out, err = audit(settings, capsys, *args, **variables)
        assert code == 0, out + err
        return json.loads(out.splitlines()[-1])

    airline = {"request_id": "é-air", "program": "airline", "facts": {"reservation_id": "RES-RECENT"}}
    with running(settings, fused=True) as pipeline:
        pipeline.decide([*(application(f"a-{n}") for n in range(20)), application("a-0"), airline, b"junk"])
        published = len(pipeline.sql("SELECT 1 FROM rulesets"))
        eventually(lambda: len(pipeline.sql("SELECT 1 FROM operator_actions")) == published)
    exported = answer("checkpoint", **environment_of(settings))
    assert answer("verify", "--strict", "--json")["records"] == 23 + published
    assert answer("reproduce", "--json")["compared"] == 21

    key = load_pem_public_key((pipeline.settings.home / "keys" / "public.pem").read_bytes())
    key.verify(bytes.fromhex(exported["signature"]), exported["payload"].encode())
    assert exported["key_id"] == hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]
    heads = {}
    for row in pipeline.sql("SELECT DISTINCT * FROM trace_log ORDER BY chain, seq"):
        claimed, fields = row.pop("record_hash"), [str(value).encode() for value in row.values()]
        assert claimed == hashlib.sha256(b"".join(b"%d:%b" % (len(raw), raw) for raw in fields)).hexdigest()
        assert row["prev_hash"] == heads.get(row["chain"], {"record_hash": "0" * 64})["record_hash"]
        heads[row["chain"]] = {"seq": row["seq"], "record_hash": claimed, "stored": row["seq"]}
    assert json.loads(exported["payload"])["heads"] == heads


@pytest.mark.slow
def test_a_login_for_another_tenant_sees_that_one_and_records_and_logins_outlive_a_kill(
    local_software, tmp_path, capsys
):
    server = LocalStack(tmp_path).clickhouse
    server.start()
    try:
        trail = Trail(Settings.of(server.environment()).replace(home=tmp_path))
        trail.decide([visit("ours"), visit("theirs", tenant="north-1")])
        url = add_login(local_actor(), trail.settings, "north-1")
        server.kill()
        with pytest.raises(Unavailable):
            trail.sql("SELECT 1")
        server.start()
        assert trail.verify().records == 2
        assert Client(url).rows("SELECT request_id FROM eligibility_traces") == [{"request_id": "theirs"}]
        code, _, err = trail.cli(capsys, "show", "theirs", DECISIS_CLICKHOUSE_AUDITOR_URL=url)
        assert code == 2 and "restricted login" in err
        remove_login(local_actor(), trail.settings, "north-1")
        with pytest.raises(UsageError, match="refused the login"):
            Client(url).rows("SELECT 1")
        with pytest.raises(UsageError, match="letters"):
            add_login(local_actor(), trail.settings, "../<x>")
    finally:
        server.stop()
