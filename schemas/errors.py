"""The ways in which work fails."""

from schemas.codes import ReasonCode


class Refused(Exception):
    """This message will never work as it is, so it becomes a dead letter.

    The message names the field, the cause and the fix, and never holds the value of a sensitive fact.
    """

    def __init__(self, code: ReasonCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Unsettled(Refused):
    """An approval that would leave its case undetermined."""

    def __init__(self, message: str, missing: list[str]) -> None:
        super().__init__(ReasonCode.INCOMPLETE_REVIEW, message)
        self.missing = missing


class Unavailable(Exception):
    """One of our own stores is down or behind. A worker backs off and holds its position; nothing is refused."""


class UsageError(Exception):
    """A mistake of the person running a command, such as a bad file or setting. Printed without a traceback; exit 2."""


class NotFound(UsageError):
    """There is no such record, or it is another tenant's: the message is the same."""
