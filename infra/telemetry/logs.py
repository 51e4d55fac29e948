"""One JSON object a line, on standard error. Log ids and codes, never facts, nor refusals, which may quote one."""

import logging
import os
from contextlib import suppress
from typing import TextIO, cast

import structlog


class _StandardError:
    """A line that the disk has no room for is dropped. The worker goes on, and `/ready` still says how it is."""

    def write(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, line.encode())

    def flush(self) -> None:
        """Nothing is held back."""


def configure(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
    ]
    render, stream = structlog.processors.JSONRenderer(), cast("TextIO", _StandardError())
    structlog.configure(
        processors=[*shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream),
    )
    libraries = logging.StreamHandler(stream)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
