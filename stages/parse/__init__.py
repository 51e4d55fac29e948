"""The parse stage: bytes to a request, with its `trace_id` and `request_hash`."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from schemas.codes import ReasonCode
from schemas.envelope import Envelope, Origin, Refusal
from schemas.errors import Refused
from schemas.identity import DEFAULT_TENANT, hash_of, trace_id, unreadable_trace_id
from schemas.limits import REQUEST_BYTES
from schemas.parsed import Identity
from schemas.strict_json import leading_members, read_canonical, text_of
from stages.common.fields import NAMES, name
from stages.common.language import localised
from stages.common.unknown_fields import may_name_a_tenant
from stages.parse.admission import admit, sound_name
from stages.parse.framing import may_be_framed, unframed
from stages.ports import Ports, Registry, Stage


def build(ports: Ports) -> Stage:
    tenants, registry, returned = ports.tenants, ports.registry, ports.returned_headers

    def stage(envelope: Envelope) -> Envelope:
        envelope = parse(envelope, registry, returned)
        if envelope.identity is None or envelope.parsed is None:
            return envelope
        parsed = localised(envelope.parsed, tenants(envelope.identity.tenant).locale)
        return envelope if parsed is envelope.parsed else replace(envelope, parsed=parsed)

    return stage


def parse(envelope: Envelope, registry: Registry | None = None, returned: Collection[str] = ()) -> Envelope:
    """Adds `identity` and `parsed`. A refusal is returned, not raised, so that it keeps what identity could be read.

    A framed request is first taken out of its framing, in `origin`. With a registry, that may raise `Unavailable`.
    """
    origin = envelope.origin
    request: dict[str, Any] | None = None
    request_hash = ""
    try:
        if may_be_framed(origin):
            origin = unframed(origin, registry, returned)
            envelope = replace(envelope, origin=origin)
        request, request_hash = _read(origin)
        if origin.framing and origin.framing.fault:
            raise Refused(ReasonCode.MALFORMED_INPUT, origin.framing.fault)
        identity, parsed = admit(request, request_hash, origin)
    except Refused as refused:
        refusal = Refusal("parse", refused.code, refused.message)
        return replace(envelope, identity=_salvage(origin, request, request_hash), refusal=refusal)
    return replace(envelope, identity=identity, parsed=parsed)


def _read(origin: Origin) -> tuple[dict[str, Any], str]:
    value = origin.value or b""
    if origin.cut and not value:
        message = "The record is in a compressed batch that is damaged or too large to open. Send it again, by itself."
        raise Refused(ReasonCode.LIMIT_EXCEEDED, message)
    if len(value) > REQUEST_BYTES:
        message = f"The request is past the limit of {REQUEST_BYTES // 1024} KiB. Send less, such as a shorter history."
        raise Refused(ReasonCode.LIMIT_EXCEEDED, message)
    if not value.startswith(b"{") and not text_of(value).strip():
        raise Refused(ReasonCode.EMPTY_MESSAGE, "The message has no value. Send a request as a JSON object.")
    request, canonical = read_canonical(value)
    if type(request) is not dict:
        raise Refused(ReasonCode.MALFORMED_INPUT, "The request is not a JSON object. Send one object in each message.")
    return request, hash_of(canonical)


def _salvage(origin: Origin, request: Mapping[str, Any] | None, request_hash: str) -> Identity:
    """What a refused request still says of itself. Its tenant is taken as the default only if it surely names none.

    A damaged `request_id` is kept for its sender to recognise, but gives no trace: other requests may share it.
    """
    is_unsure = False
    if request is None:
        members, is_whole = leading_members((origin.value or b"")[:REQUEST_BYTES])
        counts = Counter(key for key, _ in members)
        request = {key: value for key, value in members if counts[key] == 1}
        is_unsure = not is_whole or counts["tenant"] > 1 or may_be_framed(origin)
    found, sound = dict.fromkeys(NAMES, ""), dict.fromkeys(NAMES, "")
    for field in NAMES:
        with suppress(Refused):
            found[field] = name(request.get(field), field)
            sound[field] = sound_name(request, field, origin)
    if request.get("tenant") in (None, "") and not (is_unsure or may_name_a_tenant(request)):
        sound["tenant"] = DEFAULT_TENANT
    is_named = sound["tenant"] and sound["request_id"]
    trace = trace_id(sound["tenant"], sound["request_id"]) if is_named else unreadable_trace_id(origin.receipt)
    return Identity(trace, request_hash, **sound | {"request_id": found["request_id"]})
