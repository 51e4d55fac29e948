"""The fields of a request, checked. `schemas.request` publishes the same contract, and a test keeps the two in step.

Stored requests are read again through here, so nothing here may become stricter. That belongs in `admission`.
"""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from rules.values import plain
from rules.values.dates import as_of_moment
from rules.values.periods import read_changes, read_period
from schemas.codes import ReasonCode, WarningCode
from schemas.envelope import Channel
from schemas.errors import Refused
from schemas.identity import DEFAULT_TENANT, amendment_trace_id, resolution_trace_id, trace_id
from schemas.jsonio import EMPTY_OBJECT, dumps, loads
from schemas.names import clipped
from schemas.parsed import (
    CLAIM_PREFIX,
    LOCALE_PATTERN,
    LONGEST_DELAY_MS,
    LONGEST_NAME,
    REQUEST_FIELDS,
    Humanize,
    Identity,
    Interrupted,
    Parsed,
    Resolution,
    Turn,
)
from schemas.parts import Notice

NAMES = ("request_id", "tenant", "program", "subject_id")
"""The fields that say which request this is."""

_LOCALE = re.compile(LOCALE_PATTERN)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MOST_RESOLUTIONS = 32


def read_request(request: dict[str, Any], request_hash: str, channel: Channel) -> tuple[Identity, Parsed]:
    """Null and empty text both stand for a field that is left out. Raises `Refused`."""
    get = request.get
    warnings: list[Notice] = []
    claims = _object(get("claims"), "claims")
    if not request.keys() <= REQUEST_FIELDS:
        claims = _with_expected(request, claims)
    if (version := get("schema_version")) is not None and not _is_first_version(version):
        raise _invalid("schema_version names a version that this release does not read. Send 1, or leave it out.")

    request_id = name(get("request_id"), "request_id")
    if not request_id:
        raise _invalid("request_id is missing. Give each request an id of its own, as text.")
    tenant = name(get("tenant"), "tenant") or DEFAULT_TENANT
    program = name(get("program"), "program")
    trace = trace_id(tenant, request_id)

    review = None if get("review") is None else _review(request["review"], _reviewed(request, trace), channel)
    facts = _object(get("facts"), "facts")
    question, document = _text(get("question"), "question"), _text(get("document"), "document")
    is_open_question = question is not None and review is None and not (program and (facts or document))
    if not program and review is None and (facts or document or not is_open_question):
        raise _invalid("program is missing. Name the program, such as snap-ny, or send a question with no facts.")
    as_of, locale = _text(get("as_of"), "as_of"), get("locale")

    parsed = Parsed(
        facts=_raw(facts),
        claims=_raw(claims),
        event=name(get("event"), "event") or None,
        as_of=as_of and as_of_moment(as_of).isoformat(),
        locale="en" if locale is None or locale == "en" else _locale(locale),
        has_locale=locale is not None and _text(locale, "locale") is not None,
        question=question,
        is_open_question=is_open_question,
        document=document,
        session_id=name(get("session_id"), "session_id") or None,
        history=_history(get("history")),
        interrupted=_interrupted(get("interrupted_segments"), warnings),
        humanize=_humanize(get("humanize_config")),
        resume=get("resume") is True,
        legacy_result=_legacy_result(get("legacy_result")),
        review=review,
        supersedes=name(get("supersedes"), "supersedes") or None,
        warnings=warnings,
        subject_id=name(get("subject_id"), "subject_id"),
    )
    if "period" in request or "amends" in request or "changes" in request:
        parsed = _over_time(request, parsed, bool(program), has_facts=bool(facts))
    if parsed.supersedes == request_id:
        raise _invalid("supersedes names this request itself. Give the follow-up a new request_id.")
    if review is not None:
        trace = resolution_trace_id(review.resolves)
    return Identity(trace, request_hash, request_id, tenant, program, parsed.subject_id), parsed


def _over_time(request: Mapping[str, Any], parsed: Parsed, has_program: bool, *, has_facts: bool) -> Parsed:
    period, changes = read_period(request.get("period")), read_changes(request.get("changes"))
    amends = None if parsed.review else name(request.get("amends"), "amends") or None
    if not (period or amends or changes):
        return parsed
    if parsed.review is not None:
        raise _invalid("A resolution inherits period and changes. Leave them out.")
    if not has_program:
        raise _invalid("program is missing. Name the program, such as snap-ny.")
    if amends == name(request["request_id"], "request_id"):
        raise _invalid("amends names this request itself. Give the amendment a new request_id.")
    if amends and (has_facts or parsed.document or parsed.event or parsed.supersedes):
        message = "An amendment inherits its facts and event, and has no facts, document, event or supersedes. "
        raise _invalid(message + 'Put what differs in changes, as [{"on": "2026-05-12", "facts": {"name": value}}].')
    return replace(parsed, period=period, amends=amends, changes=changes, is_open_question=False)


def name(value: Any, field: str) -> str:
    """An id or a name, or "" if there is none. Legacy systems number their cases, so a whole number is its digits."""
    if value is None:
        return ""
    if type(value) is not str:
        digits = bytes(value).decode() if type(value) is Raw else str(value) if type(value) is int else ""
        if not digits.removeprefix("-").isdigit():
            raise _invalid(f"{field} must be text. Put it in quotes.")
        return digits
    if len(value) > LONGEST_NAME:
        raise Refused(ReasonCode.LIMIT_EXCEEDED, f"{field} is past the limit of {LONGEST_NAME} characters. Shorten it.")
    if not value.isprintable() and _CONTROL.search(value):
        raise _invalid(f"{field} holds a control character, such as a line break. Remove it.")
    return "" if value.isspace() else value


def _invalid(message: str) -> Refused:
    return Refused(ReasonCode.INVALID_REQUEST, message)


def _text(value: Any, field: str) -> str | None:
    if value is not None and type(value) is not str:
        raise _invalid(f"{field} must be text. Put it in quotes.")
    return value if value and not value.isspace() else None


def _object(value: Any, field: str) -> Mapping[str, Any]:
    if type(value) is dict:
        return value
    if value not in (None, "", []):  # PHP and Lua write an empty object as []
        raise _invalid(f'{field} must be a JSON object. Write it as {{"name": value}}.')
    return {}


def _raw(members: Mapping[str, Any]) -> Raw:
    return Raw(dumps(members)) if members else EMPTY_OBJECT


def _is_first_version(version: Any) -> bool:
    return dumps(version).strip(b'"').partition(b".")[0] in (b"1", b"")


def _with_expected(request: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The claims, with the `expected_<name>` fields among them."""
    claims = dict(given)
    for key, value in request.items():
        claim = key.removeprefix(CLAIM_PREFIX)
        if claim and claim != key and claims.setdefault(claim, value) != value:
            message = f"{clipped(key)} and claims.{clipped(claim)} say different things. Keep one."
            raise Refused(ReasonCode.DUPLICATE_KEY, message)
    return claims


def _locale(value: Any) -> str:
    text = (_text(value, "locale") or "en").strip()
    if not _LOCALE.fullmatch(text):
        raise _invalid("locale is not a language tag. Send one such as en, es or es-US.")
    language, *rest = text.replace("_", "-").split("-")
    return "-".join([language.lower(), *(part.upper() if len(part) == 2 else part.title() for part in rest)])


def _history(value: Any) -> list[Turn]:
    if value is None or value == "":
        return []
    try:
        return msgspec.convert(value, list[Turn])
    except msgspec.ValidationError as error:
        place = re.search(r" - at `\$(\[\d+\])[\w.]*`$", str(error))
        form = '{"role": "user", "assistant" or "human", "content": text}'
        raise _invalid(f"history{place[1] if place else ''} has the wrong form. Send a list of {form}.") from None


def _interrupted(value: Any, warnings: list[Notice]) -> list[Interrupted]:
    """Only the reply's manner depends on these, so a fault in them never costs the decision."""
    if value is None or value == []:
        return []
    items = value if type(value) is list else [None]
    usable = [
        Interrupted(item["segment_id"], content)
        for item in items
        if type(item) is dict
        and type(item.get("segment_id")) is str
        and type(content := item.get("content", item.get("text"))) is str
        and content.strip()
    ]
    if len(usable) < len(items):
        message = 'interrupted_segments should list {"segment_id": text, "content": text}. What did not was ignored.'
        warnings.append(Notice(code=WarningCode.INTERRUPTION_IGNORED, message=message))
    return usable


def _humanize(value: Any) -> Humanize | None:
    if value is None or not (members := _object(value, "humanize_config")):
        return None
    try:
        config = msgspec.convert(loads(dumps(members)), Humanize)
    except msgspec.ValidationError as error:
        raise _invalid(f"humanize_config is not valid: {clipped(str(error), 200)}. Correct it.") from None
    delays = [delay for delay in (config.min_delay_ms, config.max_delay_ms) if delay is not None]
    if delays != sorted(delays) or not all(0 <= delay <= LONGEST_DELAY_MS for delay in delays):
        raise _invalid(f"humanize_config needs 0 <= min_delay_ms <= max_delay_ms <= {LONGEST_DELAY_MS}. Correct it.")
    return config


def _legacy_result(value: Any) -> dict[str, Any] | None:
    if value is None or not (members := _object(value, "legacy_result")):
        return None
    _text(members.get("outcome"), "legacy_result.outcome")
    outputs = _object(members.get("outputs"), "legacy_result.outputs")
    result: dict[str, Any] = plain(loads(dumps({**members, "outputs": outputs})))
    return result


def _reviewed(request: Mapping[str, Any], own: str) -> str:
    """The request's first trace. The review of an amendment has in `amends` the `trace_id` from which that derives."""
    return amendment_trace_id(amends) if (amends := name(request.get("amends"), "amends")) else own


def _review(value: Any, first: str, channel: Channel) -> Resolution:
    if channel != "operators":
        message = "review is accepted only from operators. Remove it, and resolve the case with decisis review resolve."
        raise Refused(ReasonCode.REVIEW_NOT_ALLOWED, message)
    review = _object(value, "review")
    reviewer = name(review.get("reviewer"), "review.reviewer")
    if not reviewer:
        raise _invalid("review.reviewer is missing. Name the person who reviewed the case.")
    if review.get("verdict") not in ("approve", "deny"):
        raise _invalid('review.verdict must be "approve" or "deny".')
    resolves = _text(review.get("resolves"), "review.resolves") or first
    if not _descends(resolves, first):
        raise _invalid("review.resolves is not a trace of this tenant's request_id. Copy both from the decision.")
    note = _text(review.get("note"), "review.note") or ""
    facts = _raw(_object(review.get("facts"), "review.facts"))
    is_verified = review.get("identity") == "verified"
    return Resolution(reviewer, review["verdict"], resolves, note, facts, "verified" if is_verified else "asserted")


def _descends(trace: str, first: str) -> bool:
    """Whether `trace` is the request's own or that of a resolution of it, so that no review reaches another case."""
    for _ in range(_MOST_RESOLUTIONS):
        if trace == first:
            return True
        first = resolution_trace_id(first)
    return False
