"""A value's fault, before it is known where the value stood and whether it may be shown."""

from schemas.codes import ReasonCode


class Problem(Exception):
    """`cause` completes "the value ..." and gives the fix. Only `hint` may give the value away."""

    def __init__(self, cause: str, code: ReasonCode = ReasonCode.INVALID_FACT, hint: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.code = code
        self.hint = hint
