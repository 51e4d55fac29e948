"""Looking up decisions and dead letters by many keys at once."""

from collections.abc import Iterable, Iterator

from infra.clickhouse.client import Client
from infra.clickhouse.store import RECORD_COLUMNS
from infra.clickhouse.stubs import not_erased
from schemas.search import Column
from schemas.trace import Record

_PARAMETER_BYTES = 100_000
"""The server takes 128 KiB in one parameter."""


def results(client: Client, column: Column, keys: Iterable[str], *, bodies: bool) -> list[Record]:
    """The oldest first. With no FINAL, the key's column is read first, and the others only where it matches."""
    columns = RECORD_COLUMNS if bodies else RECORD_COLUMNS.replace("body", "''")
    sql = f"""SELECT {columns} FROM trace_log PREWHERE {column} IN {{keys:Array(String)}}
        WHERE kind IN ('decision', 'dead_letter') AND {not_erased(client.database)}
        SETTINGS max_block_size = 1024, max_threads = 1"""
    found: dict[str, Record] = {}
    for some in _in_parameters(keys):
        with client.bulk(sql, {"keys": some}) as rows:
            found |= {row[-1]: Record(*row) for row in rows}
    return sorted(found.values(), key=lambda record: (record.recorded_ms, record.chain, record.seq))


def _in_parameters(keys: Iterable[str]) -> Iterator[list[str]]:
    some: list[str] = []
    size = 0
    for key in dict.fromkeys(keys):
        some.append(key)
        size += 2 * len(key.encode()) + 4  # with its quotes, and were each character escaped
        if size > _PARAMETER_BYTES:
            yield some
            some, size = [], 0
    if some:
        yield some
