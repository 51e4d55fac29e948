"""An envelope as JSON, between two stages.

    opener(["evaluated.evaluation.reasons"])(packed(envelope))

gives the envelope back with those reasons still as bytes, which `packed` and `dumps` copy through. A reply that the
guardrail left alone travels once, and the facts as they were sent do not travel on beside the typed ones.
"""

from collections.abc import Callable, Collection
from typing import Any, get_args

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import astuple, fields, replace

from schemas.decided import Validated
from schemas.envelope import Envelope, FirstEnvelope, SecondEnvelope
from schemas.guarded import Guarded
from schemas.jsonio import dumps
from schemas.parsed import Parsed
from schemas.trace import Action

_TYPED = Raw(b"null")


class _PackedGuarded(Guarded, frozen=True):
    text: str | None  # type: ignore[assignment]
    """Null stands for the draft, word for word."""


def packed(envelope: Envelope) -> bytes:
    parsed, validated, enriched, guarded = envelope.parsed, envelope.validated, envelope.enriched, envelope.guarded
    # In a rollout, the other side has still to type the facts.
    if (
        isinstance(parsed, Parsed)
        and parsed.facts != _TYPED
        and isinstance(validated, Validated)
        and not validated.sides
    ):
        envelope = replace(envelope, parsed=replace(parsed, facts=_TYPED, claims=_TYPED))
    if guarded and enriched and guarded.text == enriched.text:
        envelope = replace(envelope, guarded=replace(guarded, text=None))
    return dumps(envelope)


def opener(unread: Collection[str] = ()) -> Callable[[bytes], Envelope | Action]:
    """`unread` are dotted paths to lists, maps and sections, but not to the two that hold the reply's text.

    For what is neither an envelope nor an action, the function raises `ValueError` or `RecursionError`.
    """
    current, second = (leaving(layout, unread, guarded=_PackedGuarded) for layout in (Envelope, SecondEnvelope))
    decode = msgspec.json.Decoder(current | second | FirstEnvelope | Action).decode

    def opened(value: bytes) -> Envelope | Action:
        if not value.isascii():
            value.decode()  # what stays as bytes is not checked by the decoder
        item: Envelope | Action = decode(value)
        if isinstance(item, Action):
            return item
        if type(item) is FirstEnvelope:
            return Envelope(*astuple(item))
        if (guarded := item.guarded) and guarded.text is None:
            if item.enriched is None:
                raise ValueError("The guarded reply is the draft, but there is none.")
            return replace(item, guarded=Guarded(item.enriched.text, *astuple(guarded)[1:]))
        return item

    return opened


def leaving(layout: type[Struct], unread: Collection[str], **other_types: type[Struct]) -> Any:
    """A subclass in which the fields at those dotted paths are `Raw`."""
    known, changed = {field.name: field for field in fields(layout)}, []
    for name in {path.partition(".")[0] for path in unread} | other_types.keys():
        field = known[name]
        kind: Any = Raw
        if name not in unread:
            inner, *or_none = get_args(field.type) or [field.type]
            within = [path.removeprefix(f"{name}.") for path in unread if path.startswith(f"{name}.")]
            kind = leaving(other_types.get(name, inner), within)
            kind = kind | None if or_none else kind
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        changed.append((name, kind, default))
    return msgspec.defstruct(layout.__name__, changed, bases=(layout,), tag=layout.__struct_config__.tag)
