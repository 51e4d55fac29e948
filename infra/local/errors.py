"""Why the local stack did not start."""

from schemas.errors import Unavailable


class MissingSoftware(Unavailable):
    """A program is not installed and could not be downloaded."""


class StartFailed(Unavailable):
    """A process exited, or did not answer in time. The message ends with the last lines of its log."""
