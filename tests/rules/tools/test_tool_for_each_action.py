import json

import pytest

from rules import loader
from rules.tools.tool import definition, events_of
from schemas.errors import UsageError
from tests.support.native import NOW, ROOT, pack, rule
from tests.support.rollouts import decisis

SHOP = ROOT / "examples/shop/pack"


def test_each_action_has_only_its_own_policy_parameters_and_checklist():
    cancel, back, exchange = json.loads(decisis("rules", "tool", str(SHOP), "--format", "mcp").out)
    assert (cancel["name"], cancel["inputSchema"]["required"]) == ("decide_shop_Cancel", ["order_id"])
    asked = [[n for n in t["inputSchema"]["properties"] if "expected_" not in n] for t in (cancel, back, exchange)]
    assert asked == [["order_id", "reason"], ["order_id", "item_ids"], ["order_id", "item_ids", "new_item_ids"]]
    for words, tool in (("not been shipped", cancel), ("price of the items", back), ("expected_on_sale", exchange)):
        assert [each for each in (cancel, back, exchange) if words in each["description"]] == [tool]
    assert json.loads(decisis("rules", "tool", str(SHOP), "--format", "mcp", "--event", "Return").out) == back


def test_names_stay_apart_where_a_provider_would_not_take_an_events_own():
    events = ("退货", "换货", "a" * 70 + "x", "a" * 70 + "y")
    parts = (f'<event name="{e}" entry="true"/>{rule("a > 0", id=f"R{n}", event=e)}' for n, e in enumerate(events))
    program = loader.load(pack(*parts))
    names = {definition(program, NOW, "mcp", event)["name"] for event in events_of(program.structure)}
    assert len(names) == 4 and all(name.isascii() and len(name) <= 64 for name in names)
    with pytest.raises(UsageError, match="Its entry events are"):
        definition(program, NOW, "mcp", "Refund")
