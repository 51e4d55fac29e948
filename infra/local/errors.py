"""Why the local stack did not start."""

from schemas.errors import Unavailable


class MissingSoftware(Unavailable):
    """A program is not installed and could not be downloaded."""


class KafkaMissing(MissingSoftware):
    """Java, Maven or Kafka's own artifacts cannot be had. The in-memory broker needs none of them."""


class StartFailed(Unavailable):
    """A process exited, or did not answer in time. The message ends with the last lines of its log."""
