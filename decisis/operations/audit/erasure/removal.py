"""The steps by which records go, for `erase` and `expire` alike.

    1  chain an action that hashes the stubs, and wait for a checkpoint over it     nothing has changed yet
    2  look at the holds once more
    3  publish the stubs on the topic `erasures`                                    every restore now applies them
    4  store the stubs                                                              views and inserts pass over the rows
    5  delete the rows, and wait until the parts that held them are off the disk

`audit verify` passes between any two. A run keeps no progress of its own: the next finds whatever is still on disk and
takes it through every step. The same stubs give the same id, so that records no second erasure.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from msgspec import structs

from decisis.operations import actions
from decisis.operations.access import Actor
from decisis.operations.audit.checkpoints import trusted
from decisis.operations.audit.erasure import holds, waiting
from decisis.operations.audit.verify import genuine_erasures
from infra.clickhouse.eraser import Eraser
from infra.clickhouse.store import Store
from infra.kafka import client, erasures
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.erasure import Cause, Erasure, Stub, stubs_hash
from schemas.errors import UsageError

STUBS_PER_ERASURE = 5000
"""Some 3 MB on the topic."""


class Removal:
    """Of records of one tenant. Making one checks the erasing login, so that no run stops halfway for want of it."""

    def __init__(self, actor: Actor, settings: Settings, tenant: str, cause: Cause, timeout: float) -> None:
        self._actor, self._settings, self._tenant, self._cause, self._timeout = actor, settings, tenant, cause, timeout
        self._store, self._eraser, self._topics = Store.writer(settings), Eraser.of(settings), Topics(settings)
        self._topics.partitions("erasures")

    def leave_stubs(
        self,
        batches: Callable[[], Iterable[Sequence[Stub]]],
        reason: str,
        check_holds: Callable[[], None],
        **details: Any,
    ) -> list[str]:
        """Steps 1 to 4. `batches` gives the same ones each time, an erasure for each. Returns their ids."""
        orders = []
        for stubs in batches():
            digest = stubs_hash(structs.replace(stub, cause=self._cause) for stub in stubs)
            about = details | {"records": len(stubs), "stubs_sha256": digest}
            order = actions.action(self._cause, self._actor, reason=reason, tenant=self._tenant, details=about)
            orders.append(structs.replace(order, action_id=digest[:32]))
        if not (ids := [order.action_id for order in orders]):
            return []
        actions.record(self._settings, orders)
        records = waiting.stored(self._store, ids, self._timeout)
        checkpoint = waiting.signed(self._settings, self._store, records.values(), self._timeout)
        producer = client.producer(self._settings)
        for erasure_id, batch in zip(ids, batches(), strict=True):
            check_holds()
            named = {"cause": self._cause, "erasure_id": erasure_id, "erased_ms": records[erasure_id].recorded_ms}
            stubs = [structs.replace(stub, **named) for stub in batch]
            client.deliver_all(producer, [erasures.message(self._topics, Erasure(stubs, structs.asdict(checkpoint)))])
            self._store.insert_stubs(stubs)
        return ids

    def delete_rows(self, erasure_ids: Collection[str]) -> None:
        """Step 5, for these erasures and for any of the tenant's that an earlier run left unfinished."""
        for erasure_id in erasure_ids:  # the writer's login could have added a stub under that id
            if not stubs_hash(set(self._store.stubs_by("erasure_id", [erasure_id]))).startswith(erasure_id):
                raise UsageError(f"The stubs of the erasure {erasure_id} were changed. Run `decisis audit verify`.")
        finish(self._settings, self._eraser, self._tenant, self._timeout, erasure_ids)

    def detached_parts(self) -> int:
        return self._eraser.detached_parts()


def finish(settings: Settings, eraser: Eraser, tenant: str | None, timeout: float, own: Collection[str] = ()) -> None:
    """Deletes rows that have a stub. Except for its `own`, it wants proof of the erasure, and yields to a hold."""
    store = Store.writer(settings)
    waiting.until(eraser.is_idle, timeout, "ClickHouse to finish an earlier deletion")
    due = unfinished(store, tenant)
    allowed = set(own)
    if others := set().union(*due.values()) - allowed:
        keys, held = trusted(settings, None)[0], holds.held_places(store, holds.in_force(store))
        for erasure_id in genuine_erasures(store, keys, others) if keys else ():
            if held.isdisjoint((stub.chain, stub.seq) for stub in store.stubs_by("erasure_id", [erasure_id])):
                allowed.add(erasure_id)
    for month, erasure_ids in due.items():
        eraser.delete(month, sorted(erasure_ids & allowed))
    waiting.until(eraser.is_idle, timeout, "ClickHouse to delete the rows")
    replaced = eraser.replaced_parts()
    what = "ClickHouse to remove its old files, which it keeps while a query reads them"
    waiting.until(lambda: replaced.isdisjoint(eraser.replaced_parts()), timeout, what)
    if any(erasure_ids & allowed for erasure_ids in unfinished(store, tenant).values()):
        raise UsageError(f"Some of the rows were stored again meanwhile. {waiting.AGAIN}")


def unfinished(store: Store, tenant: str | None) -> dict[int, set[str]]:
    """By partition of `trace_log`, such as 202603, the erasures of which it still has a row."""
    month = "toYYYYMM(toDateTime(intDiv(recorded_ms, 1000), 'UTC'))"
    whose = "1" if tenant is None else "tenant IN ({tenant:String}, '')"
    stubs = f"stub_log WHERE {month} = {{month:UInt32}} AND {whose}"
    query = f"""SELECT DISTINCT erasure_id FROM {stubs} AND (chain, seq) IN (
        SELECT chain, seq FROM trace_log
        WHERE {month} = {{month:UInt32}} AND (chain, seq) IN (SELECT chain, seq FROM {stubs}))"""
    both = f"SELECT DISTINCT {month} AS m FROM stub_log INTERSECT SELECT DISTINCT {month} FROM trace_log"
    found = {
        row["m"]: {each["erasure_id"] for each in store.rows(query, {"month": row["m"], "tenant": tenant})}
        for row in store.rows(both)
    }
    return {partition: ids for partition, ids in found.items() if ids}
