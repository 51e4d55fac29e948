"""How the API says no. Every error has a `reason_code` and a `message`, as a rejection on Kafka does."""

from collections.abc import Mapping
from enum import auto
from typing import Any

from starlette.responses import Response

from schemas.codes import Code, ReasonCode
from schemas.jsonio import dumps

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class HttpCode(Code):
    UNAUTHENTICATED = auto()
    FORBIDDEN = auto()
    WRONG_TENANT = auto()
    FOREIGN_ORIGIN = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    ALREADY_DECIDED = auto()
    CONFLICT = auto()
    BODY_TIMEOUT = auto()
    RATE_LIMITED = auto()
    UNAVAILABLE = auto()


class Problem(Exception):
    def __init__(
        self, status: int, code: HttpCode | ReasonCode, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, code, message)
        self.status = status
        self.code = code
        self.message = message
        self.headers = headers

    def response(self) -> Response:
        return respond({"reason_code": self.code.value, "message": self.message}, self.status, self.headers)


def respond(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Written by the pipeline's own encoder, so a decision has the bytes that it has on Kafka."""
    return Response(dumps(body), status, PRIVATE | dict(headers or {}), "application/json")


def unavailable(message: str) -> Problem:
    return Problem(503, HttpCode.UNAVAILABLE, message, {"Retry-After": "2"})
