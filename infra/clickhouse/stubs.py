"""The SQL by which queries take account of erased records."""

from schemas.erasure import Stub

STUB_COLUMNS = ", ".join(Stub.__struct_fields__)


def not_erased(database: str) -> str:
    """A condition on a row of `trace_log`. It hides a row from the moment of its stub until it has left the disk.

    Expired records come to outnumber the others, and each query would have to hold all their places in memory. So the
    stub of an expiry hides its row for a day. A row that outlasts that is a finding of `audit verify`.
    """
    return (
        f"(chain, seq) NOT IN (SELECT chain, seq FROM {database}.stub_log "
        "WHERE cause = 'erase' OR erased_ms > (toUnixTimestamp(now()) - 86400) * 1000)"
    )


def trace_id_sql(request_id: str) -> str:
    """`schemas.identity.trace_id`, of the row's tenant and an expression."""
    return f"lower(hex(substring(SHA256(concat('decisis-trace/1\\n', tenant, '\\n', {request_id})), 1, 16)))"


PLACES = """(
    SELECT chain, seq, record_hash, kind, recorded_ms, trace_id, request_hash, receipt, false AS erased,
        if(kind = 'dead_letter', JSONExtractUInt(body, 'attempt'), 0) AS attempt,
        if(kind = 'action', JSONExtractString(body, 'action_id'), '') AS action_id
    FROM trace_log
    UNION ALL
    SELECT chain, seq, record_hash, kind, recorded_ms, trace_id, request_hash, receipt, true, attempt, action_id
    FROM stub_log
)"""
"""In the place of a table: every record that was ever stored, erased or not, and perhaps more than once."""
