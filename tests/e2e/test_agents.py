"""The shop example and `decisis mcp`, through `decisis serve` on the real servers."""

import asyncio
import os
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from mcp import Client

import decisis
from decisis.mcp.server import Session
from decisis.operations.tool_calls import connect, served
from infra.telemetry import metrics
from schemas.tool_call import MISTAKES
from tests.e2e.test_http import KEYS, key, serving
from tests.support.native import example
from tests.support.pipeline import eventually, running
from tests.support.rollouts import decisis as command
from tests.support.services import fresh_settings
from tests.support.shop import LEDGER, WHY, copy_shop, rows

CRASH = """
import os, sys, decisis
gate = decisis.gate("shop", "Cancel", subject=lambda: "bob", call_id=lambda: "crash", url=sys.argv[1], key=sys.argv[2])
@gate
def cancel_order(order_id, reason):
    os._exit(9)
cancel_order("W3", "no longer needed")
"""
LEGACY = """
[sources.old]
kind = "sql"
database = "shop.sqlite"
query = "SELECT 'eligible' AS outcome"
"""
PLAIN = """<ruleSet name="plain" version="1.0.0">
  <condition name="id" type="STRING"/>
  <condition name="status" type="STRING"><source name="orders"><param name="order_id">id</param></source></condition>
  <event name="Ask" entry="true"/>
  <rule id="KNOWN" priority="1" appliesToEvent="Ask" citation="1"><action>status != "lost"</action></rule>
</ruleSet>"""


@pytest.fixture(scope="module")
def system(services, tmp_path_factory):
    """Two servers: one with no keys, and one with."""
    folder = tmp_path_factory.mktemp("agents")
    shop = copy_shop(folder)
    with (shop / "sources.toml").open("a") as sources:
        sources.write(LEGACY)
    (folder / "plain").mkdir()
    (folder / "plain/rules.xml").write_text(PLAIN)
    with pytest.MonkeyPatch.context() as patch, fresh_settings(services, folder / "home") as settings:
        patch.setenv("DECISIS_SOURCES_FILE", str(shop / "sources.toml"))
        patch.setattr(served, "ENDING_SECONDS", 1.5)
        with (
            running(settings, [shop / "pack", folder / "plain"], fused=True, sweeper=True) as pipeline,
            serving(settings, keys=False) as keyless,
            serving(settings) as keyed,
        ):
            urls = {"url": str(keyless.base_url), "keyed_url": str(keyed.base_url)}
            yield SimpleNamespace(shop=shop, settings=settings, sql=pipeline.sql, keyed=keyed, **urls)


def calls(system, subject):
    query = "SELECT tool, status, error FROM tool_calls WHERE subject_id = {s:String} ORDER BY allowed_at"
    return [tuple(row.values()) for row in system.sql(query, {"s": subject})]


def gate(system, program, subject, call_id=uuid.uuid4, **more):
    return decisis.gate(program, subject=lambda: subject, call_id=call_id, url=system.url, **more)


def test_the_scripted_agent_does_what_is_allowed_once_and_nothing_else(system):
    environment = os.environ | {"SHOP_URL": system.url}
    ran = subprocess.run([sys.executable, system.shop / "agent.py"], env=environment, capture_output=True, text=True)
    assert ran.stdout == example("agents.md", "console").partition("agent.py\n")[2], ran.stderr
    assert rows(system.shop, "SELECT order_id, deed, refund FROM ledger") == LEDGER
    assert rows(system.shop, "SELECT status FROM orders WHERE id IN ('W3', 'W4')") == [("pending",), ("shipped",)]

    done = [("cancel_order", "done", ""), ("return_items", "done", ""), ("exchange_items", "done", "")]
    eventually(lambda: calls(system, "ann") == [done[0], ("cancel_order", "failed", "OrderChanged"), *done[1:]])
    on_the_trail = system.sql("SELECT trace_id FROM tool_calls WHERE subject_id = 'ann' AND status = 'done'")
    assert {(row["trace_id"],) for row in on_the_trail} == set(rows(system.shop, "SELECT trace_id FROM ledger"))
    never_done = system.sql(example("agents.md", "sql"))
    assert [row["status"] for row in never_done if row["subject_id"] == "ann"] == ["failed"]
    letters = system.sql("SELECT reason_code, status FROM dead_letters WHERE subject_id = 'ann'")
    assert letters == [{"reason_code": "INVALID_FACT", "status": "returned"}]

    eventually(lambda: system.sql("SELECT 1 FROM checkpoint_log"))
    for arguments in (("verify",), ("reproduce", "--program", "shop")):
        audited = command("audit", *arguments, settings=system.settings)
        assert audited.code == 0, audited


def test_tries_of_one_call_at_two_servers_act_once_and_a_crash_is_never_repeated(system):
    ran, start = [], threading.Barrier(4)

    def tried(call, **where):
        @decisis.gate("shop", "Cancel", subject=lambda: "bob", call_id=lambda: call, **where)
        def cancel_order(order_id, reason):
            ran.append(call)
            return "ok"

        return cancel_order("W3", WHY)

    servers = [{"url": system.url}, {"url": system.keyed_url, "key": KEYS["default"]}] * 2
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda where: (start.wait(), tried("race", **where))[1], servers))
    assert answers.count("ok") == 1 and all(a.startswith(("ok", "Already done", "Cannot tell")) for a in answers)

    crashed = subprocess.run([sys.executable, "-c", CRASH, system.keyed_url, KEYS["default"]], check=False)
    assert crashed.returncode == 9
    assert tried("crash", url=system.url).startswith("Cannot tell.")
    assert tried("other", url=system.keyed_url, key="not-a-key").startswith("Not done.")
    assert ran == ["race"]
    eventually(lambda: [status for _, status, _ in calls(system, "bob") if status != "repeat"] == ["done", "started"])

    (row,) = system.sql("SELECT trace_id FROM tool_calls WHERE status = 'started' AND subject_id = 'bob'")
    path = f"/v1/tool-calls/{row['trace_id']}"
    assert system.keyed.post(path, json={"status": "done"}, headers=key("north")).status_code == 404
    assert system.keyed.post(path, json={"status": "failed", "error": "Crash"}).is_success
    eventually(lambda: tried("crash", url=system.url).startswith("Not done again."))


def test_a_newly_published_pack_with_no_default_needs_its_event(system):
    request = {"request_id": "no-event", "program": "shop", "subject_id": "eve", "facts": {"order_id": "W1"}}
    assert "Use one of: Cancel, Return, Exchange" in system.keyed.post("/v1/decisions", json=request).json()["message"]


def test_nothing_is_done_while_the_start_is_not_on_the_trail(system, monkeypatch):
    async def lost(*_):
        pass

    monkeypatch.setattr(served.ServedCalls, "_record", lost)
    monkeypatch.setattr(served, "STORING_SECONDS", 1)
    tool = gate(system, "airline", "customer-1")(lambda reservation_id: 1 / 0)
    assert tool("RES-BUSINESS").startswith("Not done. The policy cannot be checked")
    eventually(lambda: [status for _, status, _ in calls(system, "customer-1")] == ["allowed"])


def test_a_key_cannot_read_the_records_of_a_pack_that_is_not_written_for_agents(system):
    async def read(id, facts, status=None):
        return facts

    tool = gate(system, "plain", "dee")(read)
    assert asyncio.run(tool("W3")) == {"id": "W3"}
    assert asyncio.run(tool("W3", "pending")).endswith("give it as expected_status.")


def test_nothing_is_done_on_the_word_of_a_legacy_system(system):
    start = ("rollout", "start", "shop", "--legacy-source", "old", "--tenant", "south")
    assert command(*start, settings=system.settings).code == 0
    tool = gate(system, "shop", "flo", event="Cancel", tenant="south")(lambda order_id, reason: 1 / 0)
    eventually(lambda: tool("W3", WHY).startswith("Not done. The policy cannot be checked"))
    eventually(lambda: {status for _, status, _ in calls(system, "flo")} == {"allowed"})


def test_a_models_mistake_counts_toward_no_alert(system):
    def counted():
        counters = (metrics.RETURNED, metrics.DEAD_LETTERS)
        return [sum(s.value for s in each.collect()[0].samples if s.name.endswith("_total")) for each in counters]

    returned, dead = counted()
    assert gate(system, "shop", "gus", event="Cancel")(lambda order_id: 1 / 0)("?").startswith("Not done. Correct")
    eventually(lambda: counted() == [returned + 1, dead])


def test_mcp_decides_and_answers_on_the_trail(system):
    subject = uuid.uuid4().hex
    session = Session(connect(system.keyed_url, KEYS["default"], None, ()), subject)

    async def main():
        async with Client(session.server) as client:
            assert "decide_shop_Return" in [tool.name for tool in (await client.list_tools()).tools]
            return [
                await client.call_tool("decide_shop_Cancel", {"order_id": "W3", "reason": WHY}),
                await client.call_tool("ask", {"question": "Do my savings count for SNAP?"}),
                await client.call_tool("decide_shop_Cancel", {"order": "W3"}),
            ]

    denied, answered, mistyped = asyncio.run(main())
    assert mistyped.is_error and mistyped.content[0].text.endswith("The nearest known name is order_id.")
    stored = "SELECT trace_id, outcome FROM eligibility_traces WHERE subject_id = {s:String} ORDER BY outcome DESC"
    given = [{name: each.structured_content[name] for name in ("trace_id", "outcome")} for each in (denied, answered)]
    eventually(lambda: system.sql(stored, {"s": subject}) == given)
    letters = "SELECT status FROM dead_letters WHERE subject_id = {s:String}"
    assert eventually(lambda: system.sql(letters, {"s": subject})) == [{"status": "returned"}]
    shown = command("audit", "show", given[0]["trace_id"], settings=system.settings)
    assert "OWNER is false." in shown.out
    (view,) = system.sql("SHOW CREATE VIEW dead_letters")
    assert all(code in view["statement"] for code in MISTAKES)


@pytest.mark.slow
def test_erasing_a_customer_removes_their_calls_and_lets_none_act_again(system):
    ran = []
    rows(system.shop, "UPDATE orders SET customer = 'hal', status = 'pending' WHERE id = 'W4'")
    tool = gate(system, "shop", "hal", lambda: "once", event="Cancel")(lambda order_id, reason: ran.append(order_id))
    tool("W4", WHY)
    eventually(lambda: [status for _, status, _ in calls(system, "hal")] == ["done"])
    (row,) = system.sql("SELECT trace_id FROM tool_calls WHERE subject_id = 'hal'")
    assert (erased := command("erase", "hal", "--reason", "Asked.", settings=system.settings)).code == 0, erased
    assert not calls(system, "hal")
    left = system.sql("SELECT body FROM trace_log WHERE trace_id = {trace_id:String}", row)
    assert not [each for each in left if "arguments" in each["body"] or "W4" in each["body"]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(served, "STORING_SECONDS", 2)
        assert tool("W4", WHY).startswith("Not done.") and ran == ["W4"]
