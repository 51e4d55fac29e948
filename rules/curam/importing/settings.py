"""Writes the `cer.toml` of a project that has none."""

import re
from collections.abc import Iterator, Sequence

from msgspec import json

from rules.curam.importing.products import OUTCOME, Product
from rules.curam.model import SCALARS, RuleClass
from rules.program import Files

_COMPONENT = re.compile(r"(?:.*/)?([^/]+)/CREOLE_Rule_Sets/.*\.xml", re.IGNORECASE)
_ORDER = re.compile(rb'(?im)^[ \t]*(?:set|export)?[ \t]*"?SERVER_COMPONENT_ORDER="?([\w, -]*)')
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_MOST_SUGGESTED = 20


def component_order(script: bytes) -> list[str]:
    """From SetEnvironment.bat or .sh."""
    names = [b"", *_ORDER.findall(script)][-1].decode().split(",")
    return [name.strip() for name in names if name.strip()]


def components_text(files: Files, order: Sequence[str]) -> str:
    """A project's order may leave out its own components. It then settles nothing, and is only offered."""
    present = sorted({match[1] for path in files if (match := _COMPONENT.fullmatch(path))})
    listed = [name for name in dict.fromkeys([*order, "core"]) if name in present]
    if len(present) < 2:
        return ""
    if len(listed) == len(present):
        return f"# The winner first, from SERVER_COMPONENT_ORDER.\ncomponents = {_toml(listed)}\n"
    guess = [name for name in present if name not in listed] + listed
    advice = "If two components define one rule set, check this order, which has the winner first, and use it."
    return f"# {advice}\n# components = {_toml(guess)}\n"


def program_text(product: Product, components: str) -> str:
    return "\n".join(_lines(product, components)) + "\n"


def _lines(product: Product, components: str) -> Iterator[str]:
    latest = product.spans[-1]
    yield from ("format = 1", f"name = {_toml(product.name)}", 'version = "1.0.0"', f"title = {_toml(product.title)}")
    yield 'timezone = "UTC" # Write your own, such as America/Toronto. It dates a request that has no as_of.'
    yield components
    yield from (f"entry = {_toml(latest.entry.qualified)}", f"outcome = {_toml(OUTCOME)}")
    if latest.display:
        yield f"display = {_toml([cls.qualified for cls in latest.display])}"
    yield "\n[outputs]"
    if all((found := span.entry.find("objectiveTimelines")) and found.derivation for span in product.spans):
        yield 'entitled = "objectiveTimelines.isEntitledTimeline"'
        yield 'amounts = "objectiveTimelines.tagTimelines.valueTimeline"'
    yield from _suggested(latest.entry)
    for span in product.spans if len(product.spans) > 1 or latest.first or latest.last else ():
        yield "\n[[periods]]"
        yield from (f"{key} = {day}" for key, day in (("from", span.first), ("to", span.last)) if day)
        if span.entry is not latest.entry:
            yield f"entry = {_toml(span.entry.qualified)}"
        if span.display != latest.display:
            yield f"display = {_toml([cls.qualified for cls in span.display])}"


def _suggested(entry: RuleClass) -> list[str]:
    figures = [
        n for n, a in entry.visible().items() if a.derivation and SCALARS.get(a.type.innermost.java) == "DECIMAL"
    ]
    return [f"# {snake(name.removesuffix('Timeline'))} = {_toml(name)}" for name in figures[:_MOST_SUGGESTED]]


def snake(name: str) -> str:
    """A name for TOML or Python, whatever the rules call the thing."""
    return "_".join(re.findall("[a-z0-9]+", _WORD_START.sub(" ", name).lower()))


def _toml(value: str | list[str]) -> str:
    """JSON's strings are TOML's too."""
    return json.encode(value).decode() if isinstance(value, str) else f"[{', '.join(map(_toml, value))}]"
