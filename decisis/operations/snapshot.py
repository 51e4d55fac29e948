"""A query's rows, kept on disk for work that may outlast a query."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from infra.clickhouse.client import Client, Params

_Row = TypeVar("_Row")


@contextmanager
def snapshot(client: Client, sql: str, params: Params, row: type[_Row]) -> Iterator[tuple[int, Iterator[_Row]]]:
    """How many there are, and each. `row` is an array-like struct, with a field for each column."""
    with tempfile.TemporaryFile() as file:
        total = 0
        with client.table(sql, params) as (_, rows):
            for each in rows:
                file.write(msgspec.json.encode(each) + b"\n")
                total += 1
        file.seek(0)
        yield total, map(msgspec.json.Decoder(row).decode, file)
