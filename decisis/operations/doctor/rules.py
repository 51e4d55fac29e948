"""The published rules. They need Kafka's topics, ClickHouse's tables, and a role that may ask which are live."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime

from decisis.operations.completeness.live_rules import answering
from decisis.operations.doctor.findings import Finding, ok, problem, warning
from decisis.runtime.access_rules import rules_of
from decisis.runtime.wiring import ServicePorts
from infra.kafka.access import Rule
from infra.settings import Settings
from rules.last_day import running_out
from rules.program import PackError


def findings(settings: Settings, role: str | None) -> Iterator[Finding]:
    control = Rule("topic", f"{settings.namespace}.control", "Read")
    if role and control not in rules_of(role, settings.namespace):
        return
    with closing(ServicePorts(settings)) as ports:
        try:
            live = answering(ports.catalog)
        except PackError as error:
            yield problem("published", str(error), "Install the plug-in, or the release, that the rule set needs.")
            return
    if not live:
        yield problem("published", "No rule set is published, so every request is refused.", "Run `decisis migrate`.")
        return
    yield ok("published", f"These load: {', '.join(f'{each.name} {each.version}' for each in live)}.")
    now = datetime.now(UTC)
    for each in live:
        if found := running_out(each, now):  # no problem even afterwards, since a program may have ended
            yield warning("last day", found, "Publish a later version, and roll it out. See docs/rollout.md.")
