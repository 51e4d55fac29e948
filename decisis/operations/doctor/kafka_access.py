"""What the Kafka login may do, beside the rules of its role. The broker says so without the login's trying."""

from collections.abc import Iterator

from decisis.operations.doctor.findings import Finding, ok, problem, unchecked, warning
from decisis.runtime.access_rules import ROLES, rules_of
from infra.kafka.access import Rule
from infra.kafka.groups import Groups
from infra.kafka.reader import Reader
from infra.kafka.topics import NAMES
from infra.settings import Settings

_RUNNING = tuple(role for role in ROLES if role not in ("installer", "upstream"))
_POWERS = {"Read", "Write", "Delete", "Alter", "AlterConfigs"}

_Right = tuple[str, str, str]
"""An operation, and a resource's kind and name."""


def findings(settings: Settings, reader: Reader, role: str | None) -> Iterator[Finding]:
    rules = {rule for each in ([role] if role else _RUNNING) for rule in rules_of(each, settings.namespace)}
    groups = sorted({rule.name for rule in rules if rule.resource == "group"})
    shown = {"topic": reader.topics.allowed(NAMES), "group": Groups(settings, reader).allowed(groups)}
    if any(operations is None for names in shown.values() for operations in names.values()):
        yield unchecked("access", "The cluster does not say what a login may do.", "Compare it with `decisis acls`.")
        return
    held = {(each, kind, name) for kind, names in shown.items() for name in names for each in names[name] or ()}
    needed: set[_Right] = {
        (rule.operation, rule.resource, name)
        for rule in rules
        for name in shown.get(rule.resource, ())
        if _covers(rule, name)
    }
    acls = f"`decisis acls {role}`" if role else "`decisis acls`"
    if missing := needed - held:
        other = "" if role else " If the login is for one role alone, give --role."
        yield problem("access", f"The login lacks {_listed(missing)}.", f"Grant the rules that {acls} prints.{other}")
    else:
        yield ok("access", f"The login has the topics and groups of {role or 'every worker and command'}.")
    excess = {right for right in held - needed if right[0] in _POWERS and right[1] == "topic"}
    if role and excess:
        mend = f"Have the brokers enforce access rules, and give it only those that {acls} prints."
        yield warning("access", f"It has more than {role} needs: {_listed(excess)}.", mend)
    is_unrestricted = all((operations or set()) >= _POWERS for operations in shown["topic"].values())
    for rule in rules:
        if rule.resource == "transactional-id" and not is_unrestricted:
            found = f"Only a transaction would show whether it has Write on the transactional ids {rule.name}*."
            yield unchecked("access", found, "If it has not, the segment worker says so as it starts.")


def _covers(rule: Rule, name: str) -> bool:
    return name.startswith(rule.name) if rule.pattern == "prefixed" else name == rule.name


def _listed(rights: set[_Right]) -> str:
    first = ", ".join("{} on the {} {}".format(*right) for right in sorted(rights)[:3])
    return f"{first}, and {len(rights) - 3} more" if len(rights) > 3 else first
