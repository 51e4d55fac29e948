"""The workers that make up the pipeline, and the topics that their groups read."""

from stages.order import STAGES

NAMES = (*(stage.name for stage in STAGES), "interactive", "recorder", "sweeper")
"""What `decisis run` starts when it is given no name."""

FUSED_NAMES = ("fused", *NAMES[len(STAGES) - 1 :])
"""`fused` takes the place of the five stages before `segment`."""

IN_BULK = frozenset({*(stage.name for stage in STAGES[:-1]), "fused", "recorder"})
"""The workers for which no HTTP caller waits."""

CONSUMERS = (
    ("parse", "intake"),
    ("parse", "operators"),
    ("interactive", "interactive"),
    *((stage.name, stage.reads) for stage in STAGES[1:]),
    (STAGES[-1].name, "guarded-interactive"),
    ("recorder", "traces"),
)
"""Each consumer group with a topic that it reads, in the order of flow."""
