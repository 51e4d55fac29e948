"""A decision or a refusal, cut down so that millions fit in memory."""

import hashlib
import json
import sys
from typing import NamedTuple

import msgspec

_encode = msgspec.json.Encoder(order="sorted").encode


class Result(NamedTuple):
    trace_id: str
    outcome: str
    """For a refusal, its reason code."""
    refused: bool = False
    whole: str = ""
    """A digest of every field but the time and the Kafka record, which `decisis decide` cannot know."""
    gist: str = ""
    """A digest of what ClickHouse's view shows too: the request's hash, the outcome, the outputs and the reply."""
    ruling: str = ""
    """A digest of what the rules alone give, however it is worded."""


def result(public: dict) -> Result:
    trace_id, outcome = public["trace_id"], sys.intern(public["outcome"])
    if outcome == "rejected":
        code = public["reason_code"]
        return Result(trace_id, code, True, _digest([public["stage"], public["message"]]), ruling=code)
    shown = gist(public["request_hash"], outcome, public["outputs"], [each["text"] for each in public["segments"]])
    ruling = _digest([public[name] for name in ("request_hash", "ruleset", "outcome", "outputs", "missing")])
    return Result(trace_id, outcome, False, _digest(public | {"decided_at": None, "record": None}), shown, ruling)


def gist(request_hash: str, outcome: str, outputs: dict, segments: list[str]) -> str:
    as_text = {name: value if isinstance(value, str) else json.dumps(value) for name, value in outputs.items()}
    return _digest([request_hash, outcome, as_text, segments])


def _digest(value) -> str:
    return hashlib.sha256(_encode(value)).hexdigest()[:24]
