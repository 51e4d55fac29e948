"""Turns the elements of a type or an expression into checked nodes."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

from rules.curam import numbers
from rules.curam.model import UNKNOWN, Node, Type
from rules.curam.values import FrequencyPattern
from rules.xml import Element
from schemas.names import clipped, nearest

MOST_NESTING = 200

_CONSTANTS = {"true": True, "false": False, "null": None}
_DATE = re.compile(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})")
_EXISTENCE = ("intervalfromdate", "intervaltodate", "preExistenceValue", "existenceValue", "postExistenceValue")
_ANY_TEXT: tuple[str, ...] = ()

# Expressions whose children are just operands: the fewest and the most of them, and the XML attributes they need.
_PLAIN: dict[str, tuple[int, int | None, dict[str, tuple[str, ...]]]] = {
    "this": (0, 0, {}),
    "defaultDescription": (0, 0, {}),
    "rate": (0, 0, {"table": _ANY_TEXT, "row": _ANY_TEXT, "column": _ANY_TEXT}),
    "reference": (0, 1, {"attribute": _ANY_TEXT}),
    "Code": (1, 1, {"table": _ANY_TEXT}),
    "equals": (2, 2, {}),
    "compare": (2, 2, {"comparison": ("<", "<=", ">", ">=")}),
    "arithmetic": (2, 2, {"operation": ("+", "-", "*", "/")}),
    "periodlength": (
        2,
        2,
        {"unit": ("days", "weeks", "months", "years"), "endDateInclusion": ("inclusive", "exclusive")},
    ),
    "singleitem": (
        1,
        1,
        {"onEmpty": ("error", "returnNull"), "onMultiple": ("error", "returnNull", "returnFirst", "returnLast")},
    ),
    "ResourceMessage": (0, None, {"key": _ANY_TEXT, "resourceBundle": _ANY_TEXT}),
    **{
        tag: (1, 1, {})
        for tag in (
            *("not", "all", "any", "sum", "min", "max", "joinlists", "removeduplicates", "sublists", "concat"),
            *("timelineoperation", "intervalvalue"),
        )
    },
}


class Fault(Exception):
    """An element is not valid CER."""

    def __init__(self, element: Element, message: str, code: str = "INVALID_EXPRESSION") -> None:
        super().__init__(message)
        self.line, self.message, self.code = line_of(element), message, code


def line_of(element: Element) -> int:
    line: Any = element.sourceline
    return int(line or 1)


def inside(element: Element) -> list[Element]:
    """The children that count. Annotations can stand anywhere, even among operands."""
    return [child for child in element if child.tag != "Annotations"]


def optional(element: Element, name: str) -> str:
    """Editors write an XML attribute that has no value as an empty one."""
    return element.get(name, "").strip()


def required(element: Element, name: str, allowed: Iterable[str] = ()) -> str:
    if not (text := optional(element, name)):
        raise Fault(element, f"<{element.tag}> needs {name}=.")
    if allowed and text not in allowed:
        raise Fault(element, f'<{element.tag}> has {name}="{clipped(text)}". Use one of: {" ".join(allowed)}.')
    return text


def only(element: Element) -> Element:
    if len(children := inside(element)) != 1:
        raise Fault(element, f"<{element.tag}> needs exactly one child, but has {len(children)}.")
    return children[0]


class Parts:
    """The wrapper elements inside an element, by tag."""

    def __init__(self, element: Element, *tags: str) -> None:
        self._element = element
        self._found: dict[str, list[Element]] = {tag: [] for tag in tags}
        for child in inside(element):
            if child.tag not in self._found:
                raise Fault(child, f"<{child.tag}> cannot stand in <{element.tag}>, which holds {', '.join(tags)}.")
            self._found[child.tag].append(child)

    def every(self, tag: str) -> list[Element]:
        return self._found[tag]

    def maybe(self, tag: str) -> Element | None:
        """An empty wrapper counts as an absent one."""
        found = self._found[tag]
        if len(found) > 1:
            raise Fault(found[1], f"<{self._element.tag}> can have only one <{tag}>.")
        return found[0] if found and inside(found[0]) else None

    def one(self, tag: str) -> Element:
        if (found := self.maybe(tag)) is None:
            raise Fault(self._element, f"<{self._element.tag}> needs a <{tag}> with something in it.")
        return found

    def within(self, tag: str) -> list[Element]:
        return [] if (found := self.maybe(tag)) is None else inside(found)


def read_type(element: Element, ruleset: str) -> Type:
    line = line_of(element)
    if element.tag == "javaclass":
        name = required(element, "name").removeprefix("java.lang.").removeprefix("java.util.")
        return Type(name, arguments=tuple([read_type(each, ruleset) for each in inside(element)]), line=line)
    if element.tag == "ruleclass":
        return Type(required(element, "name"), "ruleclass", optional(element, "ruleset") or ruleset, line=line)
    if element.tag == "codetableentry":
        return Type(optional(element, "table"), "codetableentry", line=line)
    raise Fault(element, f"<{element.tag}> is not a type. Use javaclass, ruleclass or codetableentry.", "INVALID_TYPE")


def _date(text: str) -> date:
    try:
        if match := _DATE.fullmatch(text.strip()):
            return date(*map(int, match.groups()))
    except ValueError:
        pass
    raise ValueError("is not a date of the form yyyy-mm-dd")


def frequency_pattern(text: str) -> FrequencyPattern:
    if not re.fullmatch(r"[0-9]{9}", text.strip()):
        raise ValueError("is not a frequency pattern, which has nine digits")
    return FrequencyPattern(text.strip())


_LITERALS: dict[str, Callable[[str], Any]] = {
    "String": str,
    "Number": numbers.literal,
    "Date": _date,
    "FrequencyPattern": frequency_pattern,
}


class Parser:
    """Reads one derivation. Each method fills in a node, and says in what order its children stand."""

    def __init__(self, ruleset: str) -> None:
        self.height = 0
        self._ruleset = ruleset
        self._depth = 0
        self._aliases: list[str] = []
        self._timelines = 0

    def expression(self, element: Element) -> Node:
        tag = element.tag
        if tag == "combineSuccessionSets":
            message = "<combineSuccessionSets> is not supported. Supply the combined evidence in the facts."
            raise Fault(element, message, "UNSUPPORTED_EXPRESSION")
        if tag not in _READERS:
            hint = f" Did you mean <{close}>?" if (close := nearest(tag, _READERS)) else ""
            raise Fault(element, f"<{tag}> is not a CER expression.{hint}", "UNKNOWN_EXPRESSION")
        self._depth += 1
        self.height = max(self.height, self._depth)
        if self._depth > MOST_NESTING:
            raise Fault(element, f"Expressions nest past the limit of {MOST_NESTING} levels.", "LIMIT_EXCEEDED")
        node = Node(tag, line_of(element))
        self._timelines += tag == "timelineoperation"
        node.children = tuple([self.expression(child) for child in _READERS[tag](self, element, node)])
        self._timelines -= tag == "timelineoperation"
        if tag in ("dynamiclist", "filter", "sort"):
            self._aliases.pop()
        self._depth -= 1
        return node

    def _type(self, wrapper: Element | None) -> Type:
        return UNKNOWN if wrapper is None else read_type(only(wrapper), self._ruleset)

    def _class(self, element: Element) -> Type:
        ruleset = optional(element, "ruleset") or self._ruleset
        return Type(required(element, "ruleclass"), "ruleclass", ruleset, line=line_of(element))

    def _literal(self, element: Element, node: Node) -> Iterable[Element]:
        if inside(element):
            raise Fault(element, f"<{node.tag}> takes no operand.")
        if node.tag in _CONSTANTS:
            node.options["value"] = _CONSTANTS[node.tag]
            return ()
        if (text := element.get("value")) is None:
            raise Fault(element, f"<{node.tag}> needs value=.")
        try:
            node.options["value"] = _LITERALS[node.tag](text)
        except ValueError as error:
            raise Fault(element, f'"{clipped(text)}" {error}.', "INVALID_LITERAL") from None
        return ()

    def _plain(self, element: Element, node: Node) -> Iterable[Element]:
        fewest, most, attributes = _PLAIN[node.tag]
        node.options = {name: required(element, name, allowed) for name, allowed in attributes.items()}
        operands = inside(element)
        if len(operands) < fewest or (most is not None and len(operands) > most):
            count = f"{most}" if fewest == most else f"at most {most}"
            hint = " Put the members in a <fixedlist>." if node.tag in ("all", "any", "sum", "min", "max") else ""
            raise Fault(element, f"<{node.tag}> takes {count} operand(s), but has {len(operands)}.{hint}")
        if node.tag == "intervalvalue" and not self._timelines:
            raise Fault(element, "<intervalvalue> can stand only inside a <timelineoperation>.")
        if node.tag == "arithmetic" and (optional(element, "decimalPlaces") or optional(element, "rounding")):
            if not re.fullmatch(r"[+-]?[0-9]{1,3}", places := required(element, "decimalPlaces")):
                raise Fault(element, "decimalPlaces= must be a whole number of at most three digits.")
            node.options |= {"decimalPlaces": int(places), "rounding": required(element, "rounding", numbers.ROUNDINGS)}
        return operands

    def _choose(self, element: Element, node: Node) -> Iterable[Element]:
        """Any test; each condition and its value; any otherwise."""
        parts = Parts(element, "type", "test", "when", "otherwise")
        test, otherwise = parts.maybe("test"), parts.maybe("otherwise")
        node.type = self._type(parts.maybe("type"))
        node.options = {"test": test is not None, "otherwise": otherwise is not None}
        if test is not None:
            yield only(test)
        for when in parts.every("when"):
            branch = Parts(when, "condition", "value")
            yield from (only(branch.one("condition")), only(branch.one("value")))
        if otherwise is not None:
            yield only(Parts(otherwise, "value").one("value"))

    def _fixedlist(self, element: Element, node: Node) -> Iterable[Element]:
        parts = Parts(element, "listof", "members")
        node.type = self._type(parts.maybe("listof"))
        return parts.within("members")

    def _loop(self, element: Element, node: Node) -> Iterable[Element]:
        """The list; then the item expression, or each sort key. Only those see the item, at `level`."""
        parts = Parts(element, "list", "sortorder" if node.tag == "sort" else "listitemexpression")
        yield only(source := parts.one("list"))
        node.options["level"] = len(self._aliases)
        self._aliases.append(optional(source, "alias"))
        if node.tag != "sort":
            yield only(parts.one("listitemexpression"))
            return
        items = [item for order in parts.every("sortorder") for item in Parts(order, "sortitem").every("sortitem")]
        if not items:
            raise Fault(element, "<sort> needs a <sortorder> with a <sortitem> in it.")
        node.options["directions"] = tuple(required(item, "direction", ("ascending", "descending")) for item in items)
        yield from map(only, items)

    def _current(self, element: Element, node: Node) -> Iterable[Element]:
        alias = optional(element, "alias")
        levels = [level for level, name in enumerate(self._aliases) if name == alias or not alias]
        if not levels:
            loop = f'a list with alias="{clipped(alias)}"' if alias else "a list"
            raise Fault(element, f"<current> must be inside the item expression or sort key of {loop}.")
        node.options["level"] = levels[-1]
        return ()

    def _create(self, element: Element, node: Node) -> Iterable[Element]:
        """The positional values; then those for `names`."""
        named = [child for child in inside(element) if child.tag == "specify"]
        node.type = self._class(element)
        node.options["names"] = tuple(required(child, "attribute") for child in named)
        return [*(child for child in inside(element) if child.tag != "specify"), *map(only, named)]

    def _readall(self, element: Element, node: Node) -> Iterable[Element]:
        node.type = self._class(element)
        parts = Parts(element, "match")
        if not parts.every("match"):
            return ()
        node.options["attribute"] = required(match := parts.one("match"), "retrievedattribute")
        return [only(match)]

    def _property(self, element: Element, node: Node) -> Iterable[Element]:
        """The object; then the arguments."""
        parts = Parts(element, "object", "arguments")
        node.options["name"] = required(element, "name")
        return [only(parts.one("object")), *parts.within("arguments")]

    def _call(self, element: Element, node: Node) -> Iterable[Element]:
        parts = Parts(element, "type", "arguments")
        node.type = self._type(parts.maybe("type"))
        node.options["name"] = f"{required(element, 'class')}.{required(element, 'method')}"
        return parts.within("arguments")

    def _xml_message(self, element: Element, node: Node) -> Iterable[Element]:
        """Each replacement. `texts` holds what stands before, between and after them."""
        texts: list[list[str]] = [[]]
        replacements = []

        def read(parent: Element) -> None:
            texts[-1].append(parent.text or "")
            for child in parent:
                if child.tag == "replace":
                    replacements.append(only(child))
                    texts.append([])
                elif child.tag != "Annotations":
                    kept = (pair for pair in child.items() if pair[0] != "internalID")
                    opening = child.tag + "".join(f' {name!s}="{value!s}"' for name, value in kept)
                    empty = not (child.text or len(child))
                    texts[-1].append(f"<{opening}/>" if empty else f"<{opening}>")
                    read(child)
                    texts[-1].append("" if empty else f"</{child.tag}>")
                texts[-1].append(child.tail or "")

        read(element)
        whole = ["".join(pieces) for pieces in texts]
        whole[0] = whole[0].lstrip()
        whole[-1] = whole[-1].rstrip()
        node.options["texts"] = tuple(whole)
        return replacements

    def _timeline(self, element: Element, node: Node) -> Iterable[Element]:
        """The expression of each of `parts`, which names the wrappers that are there."""
        tags = {"Timeline": ("initialvalue", "intervals"), "Interval": ("start", "value")}.get(node.tag, _EXISTENCE)
        may_lack = ("initialvalue", "intervals", "intervalfromdate", "intervaltodate")
        parts = Parts(element, "intervaltype", *tags)
        node.type = self._type(parts.maybe("intervaltype"))
        node.options["parts"] = tuple(tag for tag in tags if tag not in may_lack or parts.maybe(tag) is not None)
        return [only(parts.one(tag)) for tag in node.options["parts"]]

    def _legislation_change(self, element: Element, node: Node) -> Iterable[Element]:
        """Each era's date and value."""
        parts = Parts(element, "intervaltype", "era")
        node.type = self._type(parts.maybe("intervaltype"))
        eras = [Parts(era, "from", "value") for era in parts.every("era")]
        if not eras:
            raise Fault(element, "<legislationChange> needs an <era>.")
        return [only(era.one(tag)) for era in eras for tag in ("from", "value")]


_READERS: dict[str, Callable[[Parser, Element, Node], Iterable[Element]]] = {
    **dict.fromkeys((*_CONSTANTS, *_LITERALS), Parser._literal),
    **dict.fromkeys(_PLAIN, Parser._plain),
    **dict.fromkeys(("dynamiclist", "filter", "sort"), Parser._loop),
    **dict.fromkeys(("Timeline", "Interval", "existencetimeline"), Parser._timeline),
    "choose": Parser._choose,
    "fixedlist": Parser._fixedlist,
    "current": Parser._current,
    "create": Parser._create,
    "readall": Parser._readall,
    "property": Parser._property,
    "call": Parser._call,
    "XmlMessage": Parser._xml_message,
    "legislationChange": Parser._legislation_change,
}
