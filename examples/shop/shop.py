"""A shop's three tools. Run this file to make a fresh order book beside it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, Literal

import decisis

HERE = Path(__file__).parent
BOOK = HERE / "shop.sqlite"
URL = os.environ.get("SHOP_URL")
"""That of `decisis serve`. Without it, this process decides."""

# The host sets these two. The model never can.
customer: ContextVar[str | None] = ContextVar("customer", default=None)
call_id: ContextVar[str | None] = ContextVar("call_id", default=None)

gate = partial(
    decisis.gate, "shop", subject=customer.get, call_id=call_id.get, url=URL, rules=() if URL else [HERE / "pack"]
)

Json = dict[str, Any]


class OrderChanged(Exception):
    pass


@contextmanager
def book() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(BOOK)) as db, db:
        yield db


@contextmanager
def changing(facts: Json, decision: Json, status: str, refund: str) -> Iterator[sqlite3.Connection]:
    """One transaction, on the version of the order that the decision read and on no other."""
    with book() as db:
        update = "UPDATE orders SET status = ?, version = version + 1 WHERE id = ? AND version = ?"
        if not db.execute(update, (status, facts["order_id"], facts["version"])).rowcount:
            raise OrderChanged("The order changed a moment ago, so nothing was done.")
        db.execute("INSERT INTO ledger VALUES (?, ?, ?, ?)", (facts["order_id"], status, refund, decision["trace_id"]))
        yield db


@gate("Cancel")
def cancel_order(
    order_id: str,
    reason: Literal["no longer needed", "ordered by mistake"],
    expected_status: str | None = None,
    *,
    facts: Json,
    decision: Json,
) -> str:
    """Cancel an order that has not been shipped, and refund it."""
    with changing(facts, decision, "cancelled", total := decision["outputs"]["total"]):
        return f"Cancelled {order_id}, and refunded ${total}."


@gate("Return")
def return_items(order_id: str, item_ids: list[str], *, facts: Json, decision: Json) -> str:
    """Take back items of a delivered order, and refund them."""
    with changing(facts, decision, "returned", refund := decision["outputs"]["refund"]):
        return f"Refunded ${refund} for {', '.join(item_ids)} of {order_id}."


@gate("Exchange")
def exchange_items(order_id: str, item_ids: list[str], new_item_ids: list[str], *, facts: Json, decision: Json) -> str:
    """Exchange items of a delivered order for others of the same product and price."""
    with changing(facts, decision, "exchanged", "0") as db:
        db.executemany("DELETE FROM lines WHERE order_id = ? AND item_id = ?", [(order_id, i) for i in item_ids])
        db.executemany("INSERT INTO lines VALUES (?, ?)", [(order_id, i) for i in new_item_ids])
        return f"Sending {', '.join(new_item_ids)} for {order_id}."


if __name__ == "__main__":
    with book() as fresh:  # in place, since a worker may have the file open
        fresh.executescript("".join(f"DROP TABLE IF EXISTS {t};" for t in ("items", "orders", "lines", "ledger")))
        fresh.executescript((HERE / "orders.sql").read_text())
