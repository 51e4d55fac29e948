"""A Cúram program's conditions, with the `$id` and `$ref` by which its records name each other."""

from collections.abc import Sequence

from msgspec.structs import replace

from schemas.structure import Condition

_ID = Condition("$id", "STRING", description="A label by which other records name this one")


def with_references(conditions: Sequence[Condition]) -> list[Condition]:
    """A record that has the fields of a list's items is chosen from that list, and not typed again."""
    lists = {_names(each.item): each.name for each in conditions if each.item and each.item.fields}

    def inner(condition: Condition) -> Condition:
        if condition.fields and (target := lists.get(_names(condition))):
            return replace(condition, type="STRING", fields=(), refers_to=target, optional=True)
        if condition.type in ("DATE", "DATETIME"):
            return replace(condition, optional=True)
        return replace(condition, fields=tuple(map(inner, condition.fields)))

    def outer(condition: Condition) -> Condition:
        if (item := condition.item) is None or not item.fields:
            return inner(condition)
        return replace(condition, key=_ID.name, item=replace(item, fields=(_ID, *map(inner, item.fields))))

    return list(map(outer, conditions))


def _names(record: Condition) -> frozenset[str]:
    return frozenset(each.name for each in record.fields)
