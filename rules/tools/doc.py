"""A pack as one HTML page, for an analyst to hold beside the regulation. It loads nothing and runs no script."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from rules.program import Program
from rules.tools.graph import in_order, svg
from rules.tools.html import render
from rules.values.scalars import scale_of
from schemas.structure import Condition, RuleInfo, TableInfo

SourceLink = Callable[[RuleInfo], str]
"""The address of a rule's source."""


def page(program: Program) -> str:
    return _render("doc.html", program, None)


def content(program: Program, source_link: SourceLink) -> str:
    """For a page that has a head and a style of its own."""
    return _render("doc_content.html", program, source_link)


def _render(template: str, program: Program, source_link: SourceLink | None) -> str:
    from markupsafe import Markup

    structure = program.structure.with_over_time()
    groups: dict[str, list[RuleInfo]] = defaultdict(list, {event.name: [] for event in structure.events})
    for rule in in_order(structure):
        groups[rule.event or rule.id.rpartition(".")[0] or "Rules"].append(rule)
    anchors = {condition.name: f"fact-{number}" for number, condition in enumerate(structure.conditions)}
    ids = dict.fromkeys(rule.id for rule in structure.rules.values())
    rule_anchors = {name: f"rule-{number}" for number, name in enumerate(ids)}

    def link(name: str) -> str | None:
        return anchors.get(name) or rule_anchors.get(name) or rule_anchors.get(name.rpartition(".")[0])

    return render(
        Path(__file__).with_name(template),
        source_link=source_link,
        pack=structure,
        ref=program.ref,
        graph=Markup(svg(structure)),
        events={event.name: event for event in structure.events},
        groups=groups,
        borrowed={
            event.name: list({rule.id: 0 for rule in structure.rules.values() if event.name in rule.other_events})
            for event in structure.events
        },
        group_anchors={name: f"group-{number}" for number, name in enumerate(groups)},
        first_versions={rule.id: rule for group in reversed(groups.values()) for rule in reversed(group)},
        rule_anchors=rule_anchors,
        fact_anchors=anchors,
        link=link,
        constants=[table for table in structure.tables if _is_constant(table)],
        tables=[_without_empty_columns(table) for table in structure.tables if not _is_constant(table)],
        flattened=flattened,
        constraints=constraints,
        meanings=meanings,
    )


def _is_constant(table: TableInfo) -> bool:
    return table.columns == ("from", "to", table.name, "note")


def _without_empty_columns(table: TableInfo) -> TableInfo:
    kept = [at for at in range(len(table.columns)) if not table.rows or any(row[at] for row in table.rows)]
    rows = tuple(tuple(row[at] for at in kept) for row in table.rows)
    return replace(table, columns=tuple(table.columns[at] for at in kept), rows=rows)


def flattened(conditions: Iterable[Condition], prefix: str = "") -> Iterator[tuple[str, Condition]]:
    for condition in conditions:
        yield from _with_parts(prefix + condition.name, condition)


def _with_parts(path: str, condition: Condition) -> Iterator[tuple[str, Condition]]:
    yield path, condition
    if condition.item is not None:
        yield from _with_parts(f"{path}[]", condition.item)
    yield from flattened(condition.fields, f"{path}.")


def constraints(condition: Condition) -> list[str]:
    """What a value must be, in words."""
    words = []
    if condition.values:
        words.append(f"{'any' if condition.multiple else 'one'} of {', '.join(condition.values)}")
    if condition.type == "AMOUNT":
        words.append(condition.currency)
    if condition.type != "INTEGER" and (scale := scale_of(condition)) is not None:
        words.append(f"up to {scale} decimal places")
    unit = " characters" if condition.type == "STRING" else " items" if condition.item or condition.multiple else ""
    for word, limit in (("at least", condition.minimum), ("at most", condition.maximum)):
        if limit is not None:
            words.append(f"{word} {limit}{unit}")
    if condition.pattern:
        words.append(f"matching {condition.pattern}")
    if condition.ignore_case:
        words.append("in any case")
    return words


def meanings(condition: Condition) -> list[str]:
    """What its id, its reference, `none` and its absence stand for, in words."""
    said = (
        condition.key and f"each item has its own {condition.key}",
        condition.refers_to and f"an id in {condition.refers_to}",
        condition.acyclic and "never leading back to the same item",
        condition.optional and "none if there is no such value",
        condition.absent is not None and f"taken as {condition.absent} if left out",
    )
    return [words for words in said if isinstance(words, str) and words]
