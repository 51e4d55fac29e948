"""The least Kafka access that each worker, and each kind of command, needs."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from decisis.runtime.topology import CONSUMERS, NAMES
from infra.kafka.access import Operation, Resource, Rule
from infra.kafka.topics import ANSWERS, ENTRANCES, URGENT
from schemas.errors import UsageError
from stages.order import STAGES


class _Needs(NamedTuple):
    """Topics and groups, without their namespace."""

    reads: tuple[str, ...] = ()
    """Outside any group that it joins."""
    writes: tuple[str, ...] = ()
    joins: tuple[str, ...] = ()
    watches: tuple[str, ...] = ()
    """Groups whose offsets and members it looks at."""


_REGISTRAR = STAGES[-1]
_BEFORE_REGISTRAR = tuple(stage.name for stage in STAGES[:-1])
_ONWARD = {stage.name: after.reads for stage, after in pairwise(STAGES)}
_WITH_RULES = ("condition-validate", "kb-enrich")
"""Those that ask which rules and documents are live."""
_DOUBTING = (*(stage.name for stage in STAGES), "interactive", "fused")
"""After losing its offsets, each looks among the results that the recorder has yet to store."""
_GROUPS = tuple(dict(CONSUMERS))
_IN_FLIGHT = tuple(topic for _, topic in CONSUMERS)

_OBSERVER = _Needs(reads=(*_IN_FLIGHT, "decisions", "docket", "control", "erasures"), watches=_GROUPS)
_ACTING = ("operators", "guarded", "control", "erasures")

_NEEDS = {
    **{
        name: _Needs(reads=("control",) if name in _WITH_RULES else (), writes=(topic,), joins=(name,))
        for name, topic in _ONWARD.items()
    },
    _REGISTRAR.name: _Needs(
        reads=("docket",),
        writes=("docket", "traces", ANSWERS, "decisions", "rejections", "dlq", "summaries"),
        joins=(_REGISTRAR.name,),
    ),
    "interactive": _Needs(reads=("control",), writes=(URGENT,), joins=("interactive",)),
    "recorder": _Needs(joins=("recorder",)),
    "sweeper": _Needs(
        reads=(*_IN_FLIGHT, "docket", "control", "erasures"), writes=("intake", "operators", "guarded"), watches=_GROUPS
    ),
    # It first finishes, as each stage in turn, whatever staged workers left.
    "fused": _Needs(reads=("control",), writes=tuple(_ONWARD.values())[1:], joins=_BEFORE_REGISTRAR),
    "monitor": _Needs(
        reads=("control", "summaries", "monitor-rates-changelog", "monitor-canaries-changelog"),
        writes=("control", "guarded", "monitor-rates-changelog", "monitor-canaries-changelog"),
        joins=("monitor",),
    ),
    "serve": _Needs(reads=(*_OBSERVER.reads, ANSWERS), writes=(*ENTRANCES, *_ACTING), watches=(*_GROUPS, "http")),
    "observer": _OBSERVER,
    "operator": _OBSERVER._replace(writes=("intake", *_ACTING)),
    "installer": _Needs(
        reads=("control", "docket", "erasures", "traces"),
        writes=("control", "docket", "erasures", "guarded"),
        watches=_GROUPS,
    ),
}

ROLES = (*NAMES, "fused", "monitor", "serve", "observer", "operator", "installer", "upstream")


def rules_of(role: str, namespace: str) -> list[Rule]:
    if role not in ROLES:
        raise UsageError(f"There is no role {role!r}. The roles are {', '.join(ROLES)}.")

    def each(resource: Resource, operation: Operation, names: Iterable[str]) -> list[Rule]:
        return [Rule(resource, f"{namespace}.{name}", operation) for name in dict.fromkeys(names)]

    def every(resource: Resource, operation: Operation, start: str = "") -> Rule:
        return Rule(resource, f"{namespace}.{start}", operation, "prefixed")

    if role == "upstream":
        results = each("topic", "Read", ("decisions", "rejections"))
        return [*each("topic", "Write", ["intake"]), *results, Rule("group", "upstream.", "Read", "prefixed")]
    needs = _NEEDS[role]
    if role in _DOUBTING:
        needs = needs._replace(reads=(*needs.reads, "traces"), watches=(*needs.watches, "recorder"))
    rules = [
        every("topic", "Describe"),  # these two show no record: they are for the checks that come before a start
        every("topic", "DescribeConfigs"),
        *each("topic", "Read", (*(topic for group, topic in CONSUMERS if group in needs.joins), *needs.reads)),
        *each("topic", "Write", needs.writes),
        *each("group", "Read", needs.joins),
        *each("group", "Describe", (*needs.watches, "reader")),  # librdkafka has no consumer without a group's name
    ]
    if role == _REGISTRAR.name:
        rules.append(every("transactional-id", "Write", f"{role}."))
    if role == "installer":
        rules += [every("topic", "Create"), Rule("cluster", "kafka-cluster", "DescribeConfigs")]
    return rules
