"""A set of controls: adding and removing items, reading the values, and showing what is wrong or missing."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from decisis.http.console.forms import curam
from decisis.http.console.forms.controls import LEFT_OUT, Control, Typed, control, id_of, options_of, typed_for
from decisis.http.console.forms.differences import Difference, differences
from rules.values import reader
from rules.values.canonical import NONE
from schemas.errors import Refused, UsageError
from schemas.structure import Condition

_MOST_CONTROLS = 10_000
_IN_A_REQUEST = re.compile(r"^(review|changes\[\d+\])\.(facts\.)?")


class Pointer(NamedTuple):
    """A line of a summary, which leads to its control if it has one."""

    name: str
    title: str
    message: str = ""


class Form:
    """One of a page's forms. All its controls' names begin with `prefix`."""

    def __init__(
        self,
        prefix: str,
        conditions: Sequence[Condition],
        sent: Iterable[tuple[str, str]] | None,
        values: Mapping[str, Any] | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        required: Collection[str] = (),
        is_curam: bool = False,
    ) -> None:
        """It holds what was `sent` or, when it is first shown, the `values`."""
        self._prefix, self._labels, self._is_curam = prefix, labels or {}, is_curam
        self._required = required
        self._conditions = curam.with_references(conditions) if is_curam else conditions
        self._first: Typed = {}
        for each in self._conditions:
            if values and each.name in values:
                self._first |= typed_for(each, f"{prefix}.{each.name}", values[each.name], is_curam)
        self.typed: Typed = dict(self._first) if sent is None else {}
        for name, text in sent or ():
            self.typed.setdefault(name, []).append(text)
        self.focus = ""
        """The name of the control at which the user goes on."""
        self.controls = self._built(self.typed)
        self._follow_new_ids()
        if sent is None and not values:
            for never_empty in [c for c in self.controls if c.kind == "list" and c.condition.minimum == "1"]:
                self._add(never_empty)
            self.focus = ""

    def edit(self) -> bool:
        """Add or remove an item, if that is the button which was pressed."""
        for each in self._all():
            if each.kind == "list" and self.typed.get("add") == [each.name]:
                self._add(each)
                return True
            for at, item in enumerate(each.parts if each.kind == "list" else ()):
                if self.typed.get("remove") == [item.name]:
                    del self.typed[f"{each.name}.item"][at]
                    if len(each.parts) == 1 and f"{each.name}.item" in self._first:  # a known list stays known
                        self.typed[each.name] = [NONE]
                    self.controls, self.focus = self._built(self.typed), each.name
                    return True
        return False

    def check(self) -> bool:
        """Marks each control whose text cannot be read, so that all are mended in one go."""
        for each in self._all():
            each.error = _fault(each)
        for each in self.controls:
            if each.condition.name in self._required and not each.text.strip():
                each.error = "This is needed."
        return not self.errors

    def values(self) -> dict[str, Any]:
        return _values(self.controls)

    def changes(self) -> dict[str, Any]:
        """What differs from the first `values`. One that was blanked gets the meaning of its absence, or else null."""
        before, now = _values(self._built(self._first)), self.values()
        changed = (each for each in self._conditions if _differs(before, now, each.name))
        return {each.name: now.get(each.name, each.absent) for each in changed}

    def differences(self) -> list[Difference]:
        """What differs from the first `values`, control by control."""
        return list(differences(self._built(self._first), self.controls, ""))

    def blame(self, refused: Refused) -> bool:
        """Puts the message at the control that it begins by naming. False if there is none."""
        message = _IN_A_REQUEST.sub("", refused.message)
        named = [(path, each) for each, _, paths in self._places() for path in paths if _begins(message, path)]
        if not named:
            return False
        path, each = max(named, key=lambda pair: len(pair[0]))
        rest = message.removeprefix(path)
        each.error = _sentence(rest[1:] if rest.startswith(":") else f"This{rest}")
        return True

    def ask_for(self, missing: Sequence[str]) -> list[Pointer]:
        """Marks the controls of a decision's `missing`, and lists them in the form's order."""
        wanted, found, pointers = set(missing), set(), []
        for each, title, paths in self._places():
            is_item = each.name.rpartition(".")[2].isdigit()
            if (its := wanted & paths) and not is_item and (each.parts or each.value() in (LEFT_OUT, None)):
                each.is_missing = True
                found |= its
                pointers.append(Pointer(each.name, title))
        return pointers + [Pointer("", name) for name in missing if name not in found]

    @property
    def errors(self) -> list[Pointer]:
        return [Pointer(each.name, title, each.error) for each, title, _ in self._places() if each.error]

    def _all(self) -> Iterator[Control]:
        return (inner for each in self.controls for inner in each.walk())

    def _built(self, typed: Typed) -> list[Control]:
        controls = [control(each, f"{self._prefix}.{each.name}", typed, self._is_curam) for each in self._conditions]
        everything = [inner for each in controls for inner in each.walk()]
        if len(everything) > _MOST_CONTROLS:
            raise UsageError(f"This has more than {_MOST_CONTROLS:,} facts, which is more than a form can hold.")
        ids = {
            each.condition.name: [id_ for item in each.parts if (id_ := id_of(item, each.condition.key))]
            for each in everything
            if each.condition.key
        }
        for each in everything:
            each.label = self._labels.get(each.name.removeprefix(f"{self._prefix}."), each.label)
            if each.kind in ("select", "choices"):
                each.options = options_of(each, ids)
        for each in everything:
            for item in each.parts if each.condition.key else ():
                for part in item.parts:
                    if (part.condition.item or part.condition).acyclic:  # nobody is their own parent
                        for own in {item.label, f"={item.label}"}.difference(part.typed):
                            part.options.pop(own, None)
        return controls

    def _follow_new_ids(self) -> None:
        """Someone whose id is typed over stays the parent or the spouse that they were."""
        renamed = {
            (each.condition.name, was[0]): now
            for each in self._all()
            for item in (each.parts if each.condition.key else ())
            if (was := self.typed.get(f"{item.name}.was"))
            and (now := id_of(item, each.condition.key)) not in ("", *was)
        }
        for each in self._all() if renamed else ():
            if (target := (each.condition.item or each.condition).refers_to) and each.typed:
                mark = "=" * (each.kind == "choices")
                self.typed[each.name] = [
                    mark + new if (new := renamed.get((target, text.removeprefix(mark)))) else text
                    for text in each.typed
                ]
        if renamed:
            self.controls = self._built(self.typed)

    def _add(self, to: Control) -> None:
        """A place or an id is never used again, so that a newcomer is not taken for someone who was removed."""
        added = self.typed.get(f"{to.name}.added", ["0"])[0]
        places = self.typed.get(f"{to.name}.item", [])
        place = next(n for n in count(int(added) if re.fullmatch("[0-9]{1,6}", added) else 0) if str(n) not in places)
        self.typed |= {f"{to.name}.item": [*places, str(place)], f"{to.name}.added": [str(place + 1)], to.name: []}
        if key := to.condition.key:
            used = {
                text.removeprefix("=") for each in (self.typed, self._first) for all_ in each.values() for text in all_
            }
            stem = to.condition.name.lower() if self._is_curam else "p"
            new = next(id_ for n in count(place + 1) if (id_ := f"{stem}{n}") not in used)
            self.typed[f"{to.name}.{place}.{key}"] = [new]
        self.controls = self._built(self.typed)
        item = next(each for each in self._all() if each.name == to.name).parts[-1]
        self.focus = next(each for each in item.walk() if each.kind != "record").name

    def _places(self) -> Iterator[tuple[Control, str, set[str]]]:
        """Each control, its whole title, and the paths by which the rules may name it."""

        def within(each: Control, title: str, paths: set[str]) -> Iterator[tuple[Control, str, set[str]]]:
            chosen = range(len(each.typed) if each.kind == "choices" else 0)
            yield each, title, paths | {f"{path}[{at}]" for path in paths for at in chosen}
            for at, part in enumerate(each.parts):
                if each.kind == "record":
                    yield from within(part, f"{title}: {part.label}", {f"{p}.{part.condition.name}" for p in paths})
                    continue
                id_ = id_of(part, each.condition.key)
                marks = (f"[{at}]", f"[{id_}]" if id_ else "")
                outer = title.removesuffix(each.label)
                yield from within(part, outer + part.label, {path + mark for path in paths for mark in marks})

        for each in self.controls:
            yield from within(each, each.label, {each.condition.name})


def _values(controls: list[Control]) -> dict[str, Any]:
    values = {each.condition.name: each.value() for each in controls}
    return {name: value for name, value in values.items() if value is not LEFT_OUT}


def _differs(before: dict[str, Any], now: dict[str, Any], name: str) -> bool:
    return bool(before.get(name, LEFT_OUT) != now.get(name, LEFT_OUT))


def _fault(each: Control) -> str:
    if each.kind == "choices":
        is_torn = len(each.typed) > 1 and not all(text.startswith("=") for text in each.typed)
        return "None and Not known each stand alone. Clear the other boxes, or that one." * is_torn
    if each.kind in ("text", "json"):
        try:
            if (value := each.value()) is not LEFT_OUT and each.kind == "text" and not each.is_curam:
                reader(each.condition)(value, "", [])
        except Refused as refused:
            return _sentence(refused.message.removeprefix(":"))
    return ""


def _begins(message: str, path: str) -> bool:
    return message.startswith((f"{path}:", f"{path} "))


def _sentence(text: str) -> str:
    text = text.strip().replace("or null if it is not known", "or leave it blank")
    return text[:1].upper() + text[1:]
