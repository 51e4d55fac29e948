"""`decisis.gate`, deciding in this process. `tests/e2e/test_agents.py` has it on the trail."""

import asyncio
import functools
import inspect
import json
import os
import threading
import typing
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from decimal import Decimal

import pytest
from mcp import Client
from mcp.server import MCPServer

import decisis
from decisis.operations.tool_calls import connect
from schemas.errors import UsageError
from tests.support.loopback import closed_address
from tests.support.native import pack, rule
from tests.support.shop import WHY, copy_shop, rows

OWN, ANOTHERS = "W1", "W3"
gated = functools.partial(decisis.gate, call_id=uuid.uuid4)
"""Each try is a new call."""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = copy_shop(tmp_path_factory.mktemp("gate"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DECISIS_SOURCES_FILE", str(folder / "sources.toml"))
        yield folder
    connect.cache_clear()


@pytest.fixture
def cancel(shop):
    """Makes a gated function that notes each time it runs, in `cancel.ran`."""

    def make(act=lambda: "ok", **options):
        options = {"subject": lambda: "ann"} | ({} if "url" in options else {"rules": [shop / "pack"]}) | options

        @gated("shop", "Cancel", **options)
        def cancel_order(order_id: str, reason: str | None = WHY, *, facts):
            make.ran.append(facts)
            return act()

        return cancel_order

    make.ran = []
    return make


def one_call():
    id_ = uuid.uuid4().hex
    return lambda: id_


def test_the_function_runs_only_on_eligible_and_gets_the_facts_that_were_read(shop, cancel):
    tool = cancel()
    assert tool("W2").startswith("Not done. The shop's terms do not allow this. The order is delivered")
    assert tool(OWN, reason=None).endswith("call again with: reason.")
    assert "Use one of: no longer needed" in tool(OWN, "bored")
    assert tool(ANOTHERS) == tool("W99")
    for mistaken in ({"order_id": object()}, {"order_id": "\ud800"}, {"order_id": "W" * 300_000}, {}):
        assert tool(**mistaken).startswith("Not done. Correct the arguments")
    assert "unexpected keyword" in tool(ANOTHERS, facts={"owner": "ann"})
    assert not cancel.ran
    assert tool("W4") == "ok"
    rows(shop, "UPDATE orders SET version = 7 WHERE id = 'W4'")
    assert tool("W4") == "ok"
    assert [(each["version"], each["owner"], each["customer"]) for each in cancel.ran] == [
        (1, "ann", "ann"),
        (7, "ann", "ann"),
    ]


@pytest.mark.parametrize("subject", [None, "", " ", "a\nb"])
def test_nothing_is_done_without_a_subject_even_where_the_pack_would_do_without(subject):
    @gated("airline", subject=lambda: subject)
    def cancel_reservation(reservation_id):
        pytest.fail("It ran.")

    assert cancel_reservation("RES-BUSINESS").startswith("Not done.")


def test_the_airline_cancels_only_the_customers_own_reservation():
    def cancelled(subject, reservation):
        return gated("airline", subject=lambda: subject)(lambda reservation_id: True)(reservation)

    assert cancelled("customer-1", "RES-BUSINESS") is True
    assert cancelled("customer-2", "RES-BUSINESS") == cancelled("customer-2", "RES-NONE") is not True


@pytest.mark.parametrize("more", [{}, {"locale": "es"}, {"question": "Is it insured?"}, {"expected_cabin": "economy"}])
def test_anothers_record_and_none_differ_in_no_field_but_the_requests_hash(more):
    def decided(reservation):
        request = {"request_id": "r", "program": "airline", "subject_id": "customer-2"}
        decision = decisis.decide(request | {"facts": {"reservation_id": reservation}} | more)
        return decision | dict.fromkeys(("request_hash", "as_of", "decided_at"))

    denied = decided("RES-BUSINESS")
    assert denied == decided("RES-NONE") and denied["outcome"] == "ineligible"
    assert not any(denied[field] for field in ("outputs", "missing", "warnings", "reasons", "citations"))


def test_nothing_is_done_if_the_server_cannot_be_reached(cancel, caplog):
    with closed_address() as deaf:
        answer = cancel(url=f"http://{deaf}")(OWN)
    assert answer.startswith("Not done. The policy cannot be checked") and not cancel.ran
    assert "ConnectError" in caplog.text


def test_tries_of_one_call_act_once(cancel):
    tool, start = cancel(call_id=one_call()), threading.Barrier(6)
    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(lambda _: (start.wait(), tool(OWN))[1], range(6)))
    assert len(cancel.ran) == answers.count("ok") == 1
    assert tool(OWN).startswith("Already done.")
    assert "other arguments" in tool("W4")


def test_nothing_is_done_without_an_id_by_which_to_know_a_retry(cancel, caplog):
    with pytest.raises(TypeError, match="call_id"):
        decisis.gate("shop", "Cancel", subject=lambda: "ann")
    for id_ in (None, ""):
        assert cancel(call_id=lambda id_=id_: id_)(OWN).startswith("Not done.")
    assert not cancel.ran and "call_id gave None" in caplog.text


def test_a_claim_never_reaches_the_function_as_if_it_were_checked(shop):
    @gated("shop", "Cancel", subject=lambda: "ann", call_id=one_call(), rules=[shop / "pack"])
    def cancel_order(order_id, reason, on_sale=None):  # a sourced fact that this event does not read
        return on_sale

    assert cancel_order(OWN, WHY, [{"id": "free"}]).endswith("give it as expected_on_sale.")
    assert cancel_order(OWN, WHY) is None


def test_a_refused_try_leaves_its_call_free(cancel):
    tool = cancel(call_id=one_call())
    assert tool(OWN, "bored").startswith("Not done.") and tool(OWN) == "ok"


def test_after_an_error_or_a_crash_a_retry_does_not_act(cancel):
    failed, crashed = one_call(), one_call()
    with pytest.raises(ZeroDivisionError):
        cancel(lambda: 1 / 0, call_id=failed)(OWN)
    with pytest.raises(SystemExit):
        cancel(lambda: exit(), call_id=crashed)(OWN)
    connect.cache_clear()  # as in a new process
    assert cancel(call_id=failed)(OWN).startswith("Not done again.")
    assert cancel(call_id=crashed)(OWN).startswith("Cannot tell.")
    assert len(cancel.ran) == 2


def test_nothing_is_done_if_the_start_cannot_be_kept(cancel, monkeypatch):
    monkeypatch.setenv("DECISIS_HOME", os.devnull)
    assert cancel(call_id=one_call())(OWN).startswith("Not done.") and not cancel.ran


def test_async_calls_keep_their_own_subjects_and_end_when_they_have_acted(shop):
    who = ContextVar("who")
    gate = functools.partial(gated, "shop", "Cancel", subject=who.get, rules=shop / "pack")

    async def cancel_order(order_id, reason, facts):
        await asyncio.sleep(0)
        return facts["owner"]

    async def as_(name, tool):
        who.set(name)
        return await tool(ANOTHERS, WHY)

    async def fails(order_id, reason):
        raise KeyError

    async def main():
        tool = gate()(cancel_order)
        assert inspect.iscoroutinefunction(tool)
        ann, bob = await asyncio.gather(as_("ann", tool), as_("bob", tool))
        assert ann.startswith("Not done.") and bob == "bob"
        hidden = gate(call_id=one_call())(functools.wraps(fails)(lambda *args: fails(*args)))
        with pytest.raises(KeyError):
            await as_("bob", hidden)
        assert hidden(ANOTHERS, WHY).startswith("Not done again.")

    asyncio.run(main())


def test_a_framework_makes_a_tool_of_it_and_cannot_reach_past_it(shop):
    @gated("shop", "Return", subject=lambda: "ann", rules=[shop / "pack"], unchecked=["note"])
    async def return_items(order_id: "str", item_ids: list[str], note: str = "", *, decision: dict) -> "int":
        """Take items back."""
        return int(decision["outputs"]["refund"])

    assert inspect.unwrap(return_items) is return_items
    assert [*typing.get_type_hints(return_items)] == ["order_id", "item_ids", "note", "return"]
    server = MCPServer("shop")
    server.tool()(return_items)

    async def main():
        async with Client(server) as client:
            (tool,) = (await client.list_tools()).tools
            assert (tool.description, [*tool.input_schema["properties"]]) == (
                "Take items back.",
                ["order_id", "item_ids", "note"],
            )
            calls = ({"order_id": order, "item_ids": ["shoe-40"], "note": "x"} for order in ("W2", ANOTHERS))
            return [(await client.call_tool("return_items", call)).structured_content["result"] for call in calls]

    refund, refusal = asyncio.run(main())
    assert refund == 80 and refusal.startswith("Not done.")


def test_the_function_gets_its_arguments_as_the_rules_read_them(tmp_path):
    (tmp_path / "r.xml").write_bytes(pack('<condition name="rush" type="BOOLEAN"/>', rule("a < b"))["r.xml"])

    class Bank:
        @gated("p", subject=lambda: 7, rules=[tmp_path])
        def transfer(self, a, /, b, rush):
            return a, b, rush

    assert Bank().transfer("$1,000", Decimal("2000.00"), "no") == ("1000.00", Decimal("2000.00"), False)
    assert Bank().transfer(float("nan"), 5, True).startswith("Not done. Correct")


def test_a_sensitive_sourced_fact_is_kept_from_the_function(tmp_path, monkeypatch):
    source = '<source name="s"><param name="id">a</param></source>'
    fields = '<field name="city" type="STRING"/><field name="card" type="STRING" sensitive="true"/>'
    files = pack(
        f'<condition name="pin" type="STRING" sensitive="true">{source}</condition>',
        f'<condition name="homes" type="LIST"><item type="RECORD">{fields}</item>{source}</condition>',
        rule('pin != "" and count(homes) > 0'),
    )
    (tmp_path / "r.xml").write_bytes(files["r.xml"])
    (tmp_path / "empty.sql").write_text("")
    query = """SELECT '7351' AS pin, '[{"city": "Troy", "card": "4111"}]' AS homes"""
    sources = f'version = 1\n[sources.s]\nkind = "sql"\nscript = "empty.sql"\nquery = {json.dumps(query)}'
    (tmp_path / "sources.toml").write_text(sources)
    monkeypatch.setenv("DECISIS_SOURCES_FILE", str(tmp_path / "sources.toml"))
    tool = gated("p", subject=lambda: "ann", rules=[tmp_path])(lambda a, facts: facts)
    assert tool(1) == {"a": "1.00", "homes": [{"city": "Troy"}]}


def test_a_mistake_of_the_builders_is_raised_at_once():
    gate = gated("airline", subject=lambda: "ann")
    for function, words in ((lambda **facts: 1, "Name each parameter"), (lambda: (yield), "is a generator")):
        with pytest.raises(TypeError, match=words):
            gate(function)
    with pytest.raises(TypeError, match="are functions"):
        gated("airline", subject="ann")
    with pytest.raises(UsageError, match="not both"):
        gated("airline", subject=str, url="http://127.0.0.1:8000", rules=["pack"])
