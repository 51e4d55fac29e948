"""The status and the code with which the API answers each error of an operation."""

import re

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from decisis.http.problems import HttpCode, Problem, unavailable
from decisis.operations.access import Forbidden, WrongTenant
from decisis.operations.approvals.deciding import AlreadyDecided
from decisis.operations.audit.erasure.erase import Held
from decisis.operations.rollout.service import Overtaken
from schemas.codes import ReasonCode
from schemas.errors import NotFound, Refused, Unavailable, UsageError
from schemas.names import clipped
from schemas.notices import NoticeRefused

_STATUSES: dict[type[Exception], tuple[int, HttpCode | ReasonCode]] = {
    WrongTenant: (403, HttpCode.WRONG_TENANT),
    Forbidden: (403, HttpCode.FORBIDDEN),
    NotFound: (404, HttpCode.NOT_FOUND),
    AlreadyDecided: (409, HttpCode.ALREADY_DECIDED),
    Held: (409, HttpCode.CONFLICT),
    Overtaken: (409, HttpCode.CONFLICT),
    UsageError: (400, ReasonCode.INVALID_REQUEST),
    NoticeRefused: (400, ReasonCode.INVALID_REQUEST),
}
"""The first that fits counts."""

EXPECTED = (Problem, Refused, Unavailable, HTTPException, RequestValidationError, *_STATUSES)

_FLAG = re.compile(
    r"(?<![^ (])--(allow-tenant-change|expect|force|min-sample|payload|reason|since|tenant|until|wait-ms)\b"
)
"""An operation's message may name a command's flag, for which a route has a field."""


def problem_of(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    for kind, (status, code) in _STATUSES.items():
        if isinstance(error, kind):
            return Problem(status, code, _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", str(error)))
    if isinstance(error, Unavailable):
        return unavailable(str(error))
    if isinstance(error, Refused):
        return Problem(409 if error.code is ReasonCode.NOTHING_TO_REVIEW else 400, error.code, error.message)
    if isinstance(error, RequestValidationError):
        faults = (f"{clipped('.'.join(map(str, each['loc'][1:])))}: {each['msg']}" for each in error.errors()[:5])
        return Problem(400, ReasonCode.INVALID_REQUEST, f"{'; '.join(faults)}. The parameters are at /docs.")
    if isinstance(error, HTTPException):
        code = HttpCode.METHOD_NOT_ALLOWED if error.status_code == 405 else HttpCode.NOT_FOUND
        return Problem(error.status_code, code, f"{error.detail}. The routes are at /docs.", error.headers)
    message = "A fault in Decisis. Report it; the same request is safe to send again."
    return Problem(500, ReasonCode.INTERNAL_ERROR, message)
