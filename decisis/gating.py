"""What stands behind `decisis.gate`. (A module of that name would hide the function.)"""

import asyncio
import inspect
import json
import logging
import re
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Union

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from decisis.operations.tool_calls import Connection, wording
from rules.replies.templates.lines import same
from schemas.errors import Refused, Unavailable
from schemas.names import loose
from schemas.tool_call import Permit, ToolCall, ToolReport

_FROM_THE_GATE = ("facts", "decision")
_RECEIVERS = ("self", "cls")
_NOT_DONE = "Not done. "
_PAUSES = (0.2, 1.0, None)
"""After each failed report of an action's end."""

_log = logging.getLogger("decisis.gate")


@dataclass(frozen=True)
class Policy:
    program: str
    event: str | None
    subject: Callable[[], str | None]
    call_id: Callable[[], object]
    unchecked: Collection[str]
    connect: Callable[[], Connection]


class _Stopped(Exception):
    """The function does not run. The text is for the model."""


def gated(function: Callable[..., Any], policy: Policy) -> Callable[..., Any]:
    gate = _Gate(function, policy)

    def plain(*args: Any, **kwargs: Any) -> Any:
        try:
            call, arguments = gate.read(args, kwargs)
            permit = gate.admit(call)
        except _Stopped as stopped:
            return str(stopped)
        try:
            result = gate.run(arguments, permit)
        except Exception as error:
            gate.report(permit, error)
            raise
        if inspect.isawaitable(result):  # as from an async function under a plain decorator: it has yet to act
            return gate.awaited(lambda: result, permit)
        gate.report(permit, None)
        return result

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        try:
            call, arguments = gate.read(args, kwargs)
            permit = await asyncio.to_thread(gate.admit, call)
        except _Stopped as stopped:
            return str(stopped)
        return await gate.awaited(lambda: gate.run(arguments, permit), permit)

    tool: Any = awaiting if inspect.iscoroutinefunction(function) else plain
    # Not `functools.wraps`: a framework that followed `__wrapped__` would show `facts`, or call past the gate.
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(tool, name, getattr(function, name))
    tool.__signature__ = signature = gate.signature
    annotations = {name: each.annotation for name, each in signature.parameters.items()}
    annotations["return"] = signature.return_annotation
    tool.__annotations__ = {name: each for name, each in annotations.items() if each is not signature.empty}
    return tool  # type: ignore[no-any-return]


class _Gate:
    def __init__(self, function: Callable[..., Any], policy: Policy) -> None:
        self._function, self._policy, self._name = function, policy, function.__name__
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{self._name} is a generator, so the gate could not tell when it has acted.")
        try:
            self._whole = whole = inspect.signature(function, eval_str=True)
        except NameError:  # a type that is defined later, or only for a type checker
            self._whole = whole = inspect.signature(function)
        if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in whole.parameters.values()):
            raise TypeError(f"{self._name} takes *args or **kwargs. Name each parameter, so that each is checked.")
        if unknown := sorted(set(policy.unchecked) - whole.parameters.keys()):
            raise TypeError(f"unchecked names {', '.join(unknown)}, which {self._name} does not take.")
        returned = whole.return_annotation
        self.signature = whole.replace(
            parameters=[each for name, each in whole.parameters.items() if name not in _FROM_THE_GATE],
            return_annotation=returned if returned is whole.empty else Union[returned, str],  # noqa: UP007
        )
        self._checked = [name for name in self.signature.parameters if name not in (*policy.unchecked, *_RECEIVERS)]

    def read(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[ToolCall, dict[str, Any]]:
        """In the caller's own thread and context, where the host keeps its subject."""
        policy = self._policy
        subject, call_id = policy.subject(), policy.call_id()
        if subject is None or not str(subject).strip():
            raise _Stopped(f"{_NOT_DONE}Nobody is signed in. Ask the user to sign in.")
        if call_id is None:
            raise self._unavailable("call_id gave None, so a retry could not be told from a new call.")
        try:
            bound = self.signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = {name: value for name in self._checked if (value := bound.arguments[name]) is not None}
            facts = to_jsonable_python(given)
            json.dumps(facts, allow_nan=False, ensure_ascii=False).encode()  # NaN would be sent as null, for "unknown"
        except (TypeError, ValueError, RecursionError, PydanticSerializationError) as error:
            raise _Stopped(_NOT_DONE + wording.mistake(f"{error}.")) from None
        whose = {"subject_id": str(subject), "call_id": str(call_id)}
        try:
            call = ToolCall(tool=self._name, program=policy.program, event=policy.event, facts=facts, **whose)
        except ValidationError as error:
            raise self._unavailable(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
        return call, bound.arguments

    def admit(self, call: ToolCall) -> Permit:
        try:
            permit = self._policy.connect().begin(call)
        except Refused as refused:
            raise _Stopped(_NOT_DONE + wording.mistake(refused.message)) from None
        except Unavailable as error:
            raise self._unavailable(str(error), may_be_a_retry=True) from None
        if permit.status in wording.OF_A_RETRY:
            raise _Stopped(wording.OF_A_RETRY[permit.status])
        result = permit.result
        if result is None or (permit.status == "allowed") != (result["outcome"] == "eligible"):
            raise self._unavailable("The decision was not made by the rules.")
        if wording.is_a_fault(result):
            raise self._unavailable(f"{result['reason_code']}: {result['message']}")
        if permit.status != "allowed":
            raise _Stopped(_NOT_DONE + wording.said(result))
        return permit

    def run(self, arguments: dict[str, Any], permit: Permit) -> Any:
        read = {loose(name): value for name, value in permit.facts.items()}
        checked = {name: _as_read(arguments[name], read[loose(name)]) for name in self._checked if loose(name) in read}
        everything = arguments | checked | {"facts": permit.facts, "decision": permit.result}
        bound = self._whole.bind_partial()
        bound.arguments.update({name: everything[name] for name in self._whole.parameters})
        return self._function(*bound.args, **bound.kwargs)

    async def awaited(self, act: Callable[[], Awaitable[Any]], permit: Permit) -> Any:
        try:
            result = await act()
        except Exception as error:
            await asyncio.to_thread(self.report, permit, error)
            raise
        await asyncio.to_thread(self.report, permit, None)
        return result

    def report(self, permit: Permit, error: Exception | None) -> None:
        """It never raises, for the action has run, and the model must be told what came of it."""
        assert permit.result is not None
        trace_id, kind = permit.result["trace_id"], re.sub(r"\W", "_", type(error).__name__)[:128]
        report = ToolReport(status="done") if error is None else ToolReport(status="failed", error=kind)
        for pause in _PAUSES:
            try:
                self._policy.connect().finish(trace_id, report)
                return
            except (Unavailable, Refused) as fault:
                if pause is None:
                    _log.error(
                        "%s is %s, but that is not recorded for %s: %s", self._name, report.status, trace_id, fault
                    )
                else:
                    time.sleep(pause)

    def _unavailable(self, cause: str, *, may_be_a_retry: bool = False) -> _Stopped:
        _log.warning("%s was not run: %s", self._name, cause)
        earlier = " If this call was tried before, it is not known what came of that." if may_be_a_retry else ""
        return _Stopped(f"{_NOT_DONE}{wording.UNAVAILABLE}{earlier}")


def _as_read(given: Any, read: Any) -> Any:
    """An argument as the rules read it, so that "no" is false and "$1,000" is 1000 for the function too.

    A number that was read as itself keeps its type, as does an object such as a date or a model.
    """
    if type(given) in (list, tuple) and type(read) is list and len(given) == len(read):
        return type(given)(map(_as_read, given, read))
    if type(given) is dict and type(read) is dict:
        return {name: _as_read(given[name], value) if name in given else value for name, value in read.items()}
    if type(given) in (int, float, Decimal) and type(read) is str and same(read, str(given)):
        return given
    return read if type(given) in (str, bool, int, float, Decimal, list, tuple, dict, type(None)) else given
