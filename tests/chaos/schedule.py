"""Which faults a run suffers, in what order, and how far into the work."""

from random import Random
from typing import Literal, NamedTuple

WORKERS = {
    "parse": ("intake", "parsed"),
    "condition-validate": ("parsed", "validated"),
    "rule-evaluate": ("validated", "evaluated"),
    "kb-enrich": ("evaluated", "enriched"),
    "guardrail": ("enriched", "guarded"),
    "segment": ("guarded", "docket"),
    "interactive": ("interactive", "guarded-interactive"),
    "recorder": ("traces", None),
    "sweeper": (None, None),
}
"""What each reads and writes. `segment` runs the registrar."""

READS = [(name, reads) for name, (reads, _) in WORKERS.items() if reads] + [("segment", "guarded-interactive")]

_STAGES = list(WORKERS)[:6]
UPGRADE_ORDER = ["recorder", *reversed(_STAGES), "interactive", "sweeper"]
"""The runbook's."""

Moment = Literal["working", "writing"]
"""`working`: a record waits for the worker, and is not written on. `writing`: written, and not committed.

For the registrar, that is inside its transaction. For the others, it is the gap between the flush and the commit.
"""


class Fault(NamedTuple):
    kind: Literal[
        "kill", "freeze", "add", "remove", "crash", "wipe", "forget", "fail", "publish",
        "failover", "slow", "fill", "damage", "erase", "migrate", "upgrade",
    ]  # fmt: skip
    target: str
    moment: Moment = "working"
    at: int = 0
    """It strikes once this many records are stored."""
    seconds: float = 0
    """The least time for which a disk stays full."""


def schedule(requests: int, seed: int, *, brokers: int = 1, short: bool = False) -> list[Fault]:
    """The short form has every kind of fault. The full one adds the other moment of each kill, and more of each kind.

    Both begin with the upgrade from the first release, in the first tenth of the run.
    """
    random = Random(f"schedule {seed}")
    moments: list[Moment] = ["working", "writing"]
    consumers = [name for name, (reads, _) in WORKERS.items() if reads]
    faults = [
        Fault("kill", "sweeper"),
        *(Fault("kill", name, moment) for name in consumers for moment in random.sample(moments, 1 if short else 2)),
        Fault("freeze", "segment", "writing"),
        Fault("add", "segment"),
        *(Fault("crash", f"kafka-{node}", "writing") for node in range(1, brokers + 1)),
        Fault("crash", "clickhouse"),
        Fault("wipe", "redis"),
        Fault("forget", "parse"),
        Fault("fail", "rule-evaluate", "writing"),
        Fault("publish", "condition-validate", "writing"),
        Fault("failover", "redis"),
        Fault("slow", "segment"),
        Fault("fill", "clickhouse", seconds=3 if short else 35),  # longer than an amendment waits
        Fault("fill", "segment", seconds=3 if short else 6),
        Fault("damage", "segment"),
        Fault("erase", "latest"),
    ]
    if not short:
        faults += [
            Fault("freeze", "segment", "working"),
            *(Fault("freeze", "recorder", moment) for moment in moments),
            *(Fault("freeze", name, random.choice(moments)) for name in consumers[:5]),
            *(Fault("add", name) for name in ("parse", "recorder", random.choice(consumers[1:5]))),
            Fault("crash", "kafka-1", "working"),
            Fault("crash", "clickhouse", "writing"),
            Fault("crash", "redis"),
            Fault("forget", random.choice(consumers[1:6])),
            Fault("fail", "interactive", "writing"),
            *(Fault("slow", name) for name in ("recorder", "condition-validate")),
            *(Fault("erase", whom) for whom in ("earliest", "latest")),
        ]
    random.shuffle(faults)
    for added in [fault for fault in faults if fault.kind == "add"]:
        faults.insert(random.randint(faults.index(added) + 1, len(faults)), Fault("remove", added.target))
    upgrade = [Fault("migrate", "clickhouse"), *(Fault("upgrade", name) for name in UPGRADE_ORDER)]
    early = requests // 10
    later = [fault._replace(at=early + fault.at) for fault in spread(faults, requests - early, random)]
    return [fault._replace(at=early * place // 13) for place, fault in enumerate(upgrade, 3)] + later


def spread(faults: list[Fault], requests: int, random: Random) -> list[Fault]:
    """Gives each its own stretch of the run. The last tenth has none, so that work follows the last fault too."""
    stretch = 0.9 * requests / len(faults)
    return [fault._replace(at=int(stretch * (place + random.random()))) for place, fault in enumerate(faults)]
