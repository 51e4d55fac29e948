"""From an HTTP body to the record that goes on the topic, bound to the caller's tenant."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from pydantic import ValidationError

from decisis.http.request_guard import acting_for, check_size
from decisis.operations.access import Actor
from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin
from schemas.errors import Refused
from schemas.framing import Framing
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import dumps
from schemas.strict_json import read_canonical, text_of
from stages.common.fields import name
from stages.common.unknown_fields import may_name_a_tenant
from stages.parse import parse
from stages.parse.framing import may_be_framed, unframed

_MOST_FAULTS = 5
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_object(body: bytes) -> dict[str, Any]:
    """Read as the parse stage does, so that the two cannot find different tenants in it. Raises `Refused`."""
    if not body.strip():
        raise Refused(ReasonCode.EMPTY_MESSAGE, "The body is empty. Send a request as a JSON object.")
    request = read_canonical(body)[0]
    if type(request) is not dict:
        raise Refused(ReasonCode.MALFORMED_INPUT, "The body is not a JSON object. Send one request at a time.")
    return request


def invalid(error: ValidationError) -> Refused:
    faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:_MOST_FAULTS]]
    return Refused(ReasonCode.INVALID_REQUEST, "; ".join(faults) + ".")


def unwrapped(body: bytes) -> tuple[bytes, Framing | None]:
    """The request in a CloudEvent or in Connect's envelope; any other body as it is. Raises `Refused`."""
    origin = Origin("", datetime.now(UTC), body)
    if may_be_framed(origin):
        origin = unframed(origin)
    return origin.value or b"", origin.framing


def bound(body: bytes, actor: Actor) -> bytes:
    """The body as it came or, if it must be given its tenant, with every other value still as it was written."""
    request = read_object(body)
    named = request.get("tenant")
    tenant = acting_for(actor, named, "tenant").tenant or DEFAULT_TENANT
    is_in_doubt = actor.tenant is not None and may_name_a_tenant(request)  # its rejection is still this caller's
    if tenant == (name(named, "tenant") or (None if is_in_doubt else DEFAULT_TENANT)):
        return body
    return dumps(_members(text_of(body)) | {"tenant": tenant})


def preview(value: bytes, framing: Framing | None = None) -> Envelope:
    """What the parse stage will make of a record."""
    check_size(len(value))
    return parse(Envelope(Origin("", datetime.now(UTC), value, channel="interactive", framing=framing)))
