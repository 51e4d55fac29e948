"""`decisis mcp`, as the SDK's own client meets it."""

import asyncio
import os
import sys

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from decisis.mcp.server import Session
from decisis.operations.tool_calls import connect
from schemas.errors import UsageError
from tests.support.shop import WHY, copy_shop


@pytest.mark.exhaustive
def test_an_agent_decides_and_asks_over_standard_input_and_output(tmp_path):
    shop = copy_shop(tmp_path)
    options = ["--subject", "ann", "--rules", str(shop / "pack"), "--program", "shop", "--program", "airline"]
    environment = os.environ | {"DECISIS_SOURCES_FILE": str(shop / "sources.toml")}
    command = StdioServerParameters(command=sys.executable, args=["-m", "decisis", "mcp", *options], env=environment)

    async def main():
        async with Client(command) as client:
            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            actions = [f"decide_shop_{event}" for event in ("Cancel", "Return", "Exchange")]
            assert [*tools] == ["decide_airline", *actions, "ask"]
            for schema in tools.values():
                jsonschema.Draft202012Validator.check_schema(schema)

            async def cancel(order, **more):
                return await client.call_tool(actions[0], {"order_id": order, "reason": WHY} | more)

            own, anothers, absent = [await cancel(order) for order in ("W1", "W3", "W99")]
            assert (own.structured_content["outcome"], own.structured_content["outputs"]) == (
                "eligible",
                {"total": "20"},
            )
            assert anothers.content == absent.content and "bob" not in anothers.model_dump_json()
            for posing in ({"customer": "bob"}, {"subject_id": "bob"}, {"reason": "bored"}):
                refused = await cancel("W3", **posing)
                assert refused.is_error and refused.content[0].text.startswith("Correct the arguments")
            asked = await client.call_tool("ask", {"question": "Can I cancel business class?", "program": "airline"})
            assert asked.structured_content["citations"] and not asked.is_error
            for name, arguments in (("ask", {}), ("ask", {"question": "Why?", "program": "x"}), ("decide_snap_ny", {})):
                assert (await client.call_tool(name, arguments)).is_error

    asyncio.run(main())


def test_a_pack_that_checks_who_is_asking_is_not_offered_without_a_subject():
    connection = connect(None, None, None, ())
    with pytest.raises(UsageError, match="airline checks who is asking"):
        Session(connection, None, ["airline"])

    async def main():
        async with Client(Session(connection, None).server) as client:
            tools = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert "decide_airline" not in tools
            assert tools["decide_snap_ny"]["properties"]["earned_income"]["minimum"] == 0
            assert (await client.call_tool("decide_airline", {"reservation_id": "RES-BUSINESS"})).is_error
            result = await client.call_tool("decide_snap_ny", {"earned_income": 2400.10})
            assert result.content[0].text.startswith("Outcome: ") and not result.is_error

    asyncio.run(main())
