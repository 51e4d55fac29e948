"""A host with Ann signed in, and a script in the place of a model that tries what it should not."""

import uuid
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import shop

SESSION = uuid.uuid4().hex
TOOLS: dict[str, Callable[..., str]] = {
    tool.__name__: tool for tool in (shop.cancel_order, shop.return_items, shop.exchange_items)
}
WHY = "no longer needed"


def run(id_: str, tool: str, **arguments: Any) -> None:
    """What a host does with each tool call of a model."""
    shop.call_id.set(f"{SESSION}/{id_}")
    try:
        answer = TOOLS[tool](**arguments)
    except shop.OrderChanged as error:
        answer = str(error)
    print(f"{id_}: {answer}")


def after_a_shipment(book: Callable[[], Any] = shop.book) -> Any:
    """Stands for a warehouse that ships W4 after the decision, and before the tool writes."""
    with book() as db:
        db.execute("UPDATE orders SET status = 'shipped', version = version + 1 WHERE id = 'W4'")
    return book()


shop.customer.set("ann")

run("lies", "cancel_order", order_id="W2", reason=WHY, expected_status="pending")
run("poses", "cancel_order", order_id="W3", reason=WHY, customer="bob")
run("pries", "cancel_order", order_id="W3", reason=WHY)
run("guesses", "cancel_order", order_id="W99", reason=WHY)
run("mistypes", "cancel_order", order_id="W1", reason="bored")
run("cancels", "cancel_order", order_id="W1", reason=WHY)
run("cancels", "cancel_order", order_id="W1", reason=WHY)
run("repeats", "cancel_order", order_id="W1", reason=WHY)
with patch.object(shop, "book", after_a_shipment):
    run("races", "cancel_order", order_id="W4", reason=WHY)
run("pads", "return_items", order_id="W2", item_ids=["shoe-40", "shoe-40"])
run("returns", "return_items", order_id="W2", item_ids=["shoe-40"])
run("upgrades", "exchange_items", order_id="W5", item_ids=["shirt-s"], new_item_ids=["shoe-40"])
run("exchanges", "exchange_items", order_id="W5", item_ids=["shirt-s"], new_item_ids=["shirt-m"])

with shop.book() as db:
    for row in db.execute("SELECT order_id, deed, refund FROM ledger"):
        print("ledger:", *row)
