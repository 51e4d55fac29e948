"""What differs between two versions of a pack: first in what they mean, and then file by file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from msgspec import to_builtins

from rules.program import Files, Program
from rules.tools.doc import constraints, flattened, meanings
from schemas.structure import RuleInfo, Structure

_CONTEXT = 2
_MOST_COMPARED = 3000
"""Lines. Matching can take their square, so a longer stretch of change is shown as removed and added whole."""


class Line(NamedTuple):
    mark: Literal["removed", "added", "same", "gap"]
    text: str


class Change(NamedTuple):
    kind: str
    """`Rule`, `Table`, `Fact`, `File` and so on."""
    name: str
    how: Literal["added", "removed", "changed"]
    lines: list[Line]


_Parts = Mapping[tuple[str, str], list[str]]
"""Each part as lines of text, by its kind and name."""


def in_meaning(old: Program, new: Program) -> list[Change]:
    """A comment is no change, nor is a rule's place or version. An imported pack's rules and figures count."""
    return list(_changes(_parts(old.structure), _parts(new.structure)))


def in_files(old: Files, new: Files) -> list[Change]:
    before, after = ({("File", path): text.splitlines() for path, text in sources(each).items()} for each in (old, new))
    return list(_changes(before, after))


def sources(files: Files) -> dict[str, str]:
    """The text of each file, the pack's own first, but for the test cases, which may be real households."""
    return {
        path: data.decode("utf-8-sig", errors="replace")
        for path, data in sorted(files.items(), key=lambda file: (file[0].startswith("."), file[0]))
        if data and not path.endswith(".jsonl")
    }


def _changes(old: _Parts, new: _Parts) -> Iterator[Change]:
    for key in {**new, **old}:
        if old.get(key) != new.get(key):
            how: Literal["added", "removed", "changed"] = (
                "added" if key not in old else "removed" if key not in new else "changed"
            )
            yield Change(*key, how, list(_lines(old.get(key, []), new.get(key, []))))


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    """The first line is always there: in a table, it has the headings."""
    shorter = min(len(old), len(new))
    start = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    end = next((at for at in range(shorter - start) if old[-1 - at] != new[-1 - at]), shorter - start)
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    whole = [("replace", 0, len(before), 0, len(after))]
    steps = whole if len(before) + len(after) > _MOST_COMPARED else SequenceMatcher(None, before, after).get_opcodes()
    yield from _unchanged(old[:start], head=1, tail=_CONTEXT)
    for step, a, a_end, b, b_end in steps:
        if step == "equal":
            yield from _unchanged(before[a:a_end], head=_CONTEXT, tail=_CONTEXT)
        else:
            yield from (Line("removed", text) for text in before[a:a_end])
            yield from (Line("added", text) for text in after[b:b_end])
    yield from _unchanged(old[len(old) - end :], head=_CONTEXT, tail=0)


def _unchanged(texts: list[str], head: int, tail: int) -> list[Line]:
    lines = [Line("same", text) for text in texts]
    if (hidden := len(lines) - head - tail) > 1:
        lines[head : head + hidden] = [Line("gap", f"{hidden} lines are the same")]
    return lines


def _parts(structure: Structure) -> _Parts:
    whole, parts = structure.with_over_time(), defaultdict[tuple[str, str], list[str]](list)
    for rule in sorted(whole.rules.values(), key=lambda rule: (rule.id, rule.effective or "")):
        parts["Rule", rule.id] += _rule(rule)
    for table in whole.tables:
        parts["Table", table.name] += [" | ".join(row) for row in (table.columns, *table.rows)]
        parts["Table", table.name] += _fields({"citation": table.citation})
    for name, text in whole.functions.items():
        parts["Function", name] = text.splitlines()
    for kind, conditions in (("Fact", whole.conditions), ("Output", whole.outputs)):
        for path, each in flattened(conditions):
            traits = {name: getattr(each, name) for name in ("description", "sensitive", "restricted", "source")}
            parts[kind, path] = [each.type.lower(), *constraints(each), *meanings(each), *_fields(traits)]
    for event in whole.events:
        parts["Event", event.name] = _fields(to_builtins(event))
    for pack in whole.imports:
        parts["Import", pack.name] = _fields(to_builtins(pack) | {"name": ""})
    own = ("title", "description", "timezone", "server_clock", "last_day")
    parts["Pack", "settings"] = [*_fields({name: getattr(whole, name) for name in own}), *whole.refusals]
    return dict(parts)


def _rule(rule: RuleInfo) -> list[str]:
    fields = to_builtins(rule)
    for name in ("id", "version", "file", "line", "pack", "inputs", "formulas", "sensitive", "revealing"):
        fields.pop(name, None)
    return [*_fields(fields), *(f"{result} = {formula}" for result, formula in rule.formulas.items())]


def _fields(fields: Mapping[str, object]) -> list[str]:
    return [
        f"{name.replace('_', ' ')}: {', '.join(value) if isinstance(value, list | tuple) else value}"
        for name, value in fields.items()
        if value not in (None, "") and value is not False
    ]
