"""Erasures on a trail that has no Kafka, and a search of ClickHouse's own files."""

import struct
from datetime import UTC, datetime
from pathlib import Path

import lz4.block
import pytest
from clickhouse_connect.driver.compression import _zstd_decompress as zstd_decompress
from msgspec.structs import replace

from decisis.operations.audit.erasure import rows
from schemas.erasure import stubs_hash
from schemas.parsed import Identity
from schemas.trace import Action


def stubs_for(trail, records, chain="c:0"):
    """Their stubs, and the record that vouches for those, which is chained but not yet stored."""
    found = rows.having(trail.auditor, "record_hash IN {keys:Array(String)}", (each.record_hash for each in records))
    stubs = [replace(row.stub, cause="erase") for row in found]
    digest = stubs_hash(stubs)
    order = Action(digest[:32], "erase", "officer", datetime.now(UTC), details={"stubs_sha256": digest})
    record = trail.link("action", Identity(order.action_id, tenant="default"), "", order, chain)
    return [replace(stub, erasure_id=order.action_id, erased_ms=record.recorded_ms) for stub in stubs], record


def delete(trail, records):
    trail.tamper(f"ALTER TABLE trace_log DELETE WHERE record_hash IN {[record.record_hash for record in records]}")


def on_disk(admin, texts):
    """Those of the texts that are in any file of the database, as they stand or in a compressed block."""
    tables = admin.rows("SELECT data_paths FROM system.tables WHERE database = currentDatabase()")
    folders = [Path(path) for table in tables for path in table["data_paths"]]
    if not all(folder.is_dir() for folder in folders):
        pytest.skip("ClickHouse's files are not on this machine.")
    while True:
        try:
            files = [path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()]
        except FileNotFoundError:  # a merge has moved it
            continue
        contents = [content for file in files for content in (file, b"".join(_blocks(file)))]
        return {text for text in texts if any(text.encode() in content for content in contents)}


def _blocks(file):
    """Each is a checksum of 16 bytes, a method, its size from there on, its size unpacked, and the data."""
    at = 0
    while at + 25 <= len(file):
        method, size, unpacked = struct.unpack_from("<BII", file, at + 16)
        if method not in (0x82, 0x90, 0x91, 0x02) or not 9 <= size <= len(file) - at - 16:
            return
        data, at = file[at + 25 : at + 16 + size], at + 16 + size
        if method == 0x82:
            yield lz4.block.decompress(data, unpacked)
        elif method == 0x90:
            yield zstd_decompress(data)
