"""How a request is named and fingerprinted. `docs/input.md` publishes these recipes, so they never change."""

import re
from hashlib import sha256

from schemas.strict_json import read_canonical

DEFAULT_TENANT = "default"
REASSESSMENT_PREFIX = "reassess-"

is_trace_id = re.compile("[0-9a-f]{32}").fullmatch


def _derive(*parts: str) -> str:
    """The parts hold no line feed, so joining them with one loses nothing."""
    return sha256("\n".join(parts).encode()).hexdigest()[:32]


def trace_id(tenant: str, request_id: str) -> str:
    """32 hex digits, which is also the form of a W3C trace id."""
    return _derive("decisis-trace/1", tenant, request_id)


def resolution_trace_id(first_trace_id: str) -> str:
    """The trace of the one resolution that a decision of `needs_review` can have, whoever sends it."""
    return _derive("decisis-resolution/1", first_trace_id)


def amendment_trace_id(amended_trace_id: str) -> str:
    """The trace of the one amendment that a decision can have, whoever sends it."""
    return _derive("decisis-amendment/1", amended_trace_id)


def reassessment_request_id(tenant: str, first_request_id: str, as_of: str, ruleset_hash: str) -> str:
    """Of one case's amendment in one mass change. A case is named by its first request, and not by its subject."""
    return f"{REASSESSMENT_PREFIX}{as_of}-{_derive('decisis-reassess/1', tenant, first_request_id, ruleset_hash)[:20]}"


def unreadable_trace_id(receipt: str) -> str:
    """The trace of a record whose tenant or `request_id` cannot be read."""
    return _derive("decisis-receipt/1", receipt)


def hash_of(content: bytes) -> str:
    """The digits are those that `sha256sum` gives."""
    return "sha256:" + sha256(content).hexdigest()


def request_hash(value: bytes) -> str:
    """The hash of a request's canonical form or, if it is not JSON that we accept, `Refused`."""
    return hash_of(read_canonical(value)[1])
