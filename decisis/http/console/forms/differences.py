"""What a user has altered in a form, for them to check before it is recorded."""

from collections.abc import Iterator
from typing import NamedTuple

from decisis.http.console.forms.controls import LEFT_OUT, Control
from decisis.http.console.wording import shown

_NOTHING = "Not given"


class Difference(NamedTuple):
    title: str
    was: str
    now: str


def differences(before: list[Control], now: list[Control], within: str) -> Iterator[Difference]:
    """Controls are matched by name, which an item keeps when others are added or removed."""
    old, new = ({each.name: each for each in controls} for controls in (before, now))
    for name, each in (old | new).items():
        first, last, title = old.get(name), new.get(name), within + each.label
        if first and last and first.parts and last.parts:
            yield from differences(first.parts, last.parts, within if each.kind == "list" else f"{title}: ")
        elif not (first and last):
            yield Difference(title, _shown(first), _shown(last) if last else "Removed")
        elif first.value() != last.value():
            yield Difference(title, _shown(first), _shown(last))


def _shown(control: Control | None) -> str:
    return _NOTHING if control is None or (value := control.value()) is LEFT_OUT else shown(value, control.condition)
