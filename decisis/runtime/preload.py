"""Importing, before threads start, what they would otherwise import at the same time."""

from importlib import import_module

from stages.order import STAGES

_PACKAGES = (
    "decisis.inputs",
    "decisis.runtime.knowledge",
    "infra.gateway",
    "rules.curam",
    "rules.native",
    "rules.replies.templates",
    *(stage.module for stage in STAGES),
)
"""Each imports its own modules. Python fails with a deadlock if one thread imports it while another imports those."""


def preload() -> None:
    for name in _PACKAGES:
        import_module(name)
