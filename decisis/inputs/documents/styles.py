"""The few CSS properties that change what a page says, as a browser on a wide screen would work them out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import cssselect
import tinycss2
from cssselect.parser import Class, CombinedSelector, Hash
from lxml import etree

from decisis.inputs.documents.sections import Budget

Element = etree._Element
Style = dict[str, str]

SCREEN_PIXELS = 1280

_PROPERTIES = {
    name: name
    for name in (
        *("display", "visibility", "content-visibility", "opacity", "font-size", "color", "text-decoration"),
        *("vertical-align", "list-style-type", "height", "max-height", "overflow", "left", "top", "text-indent"),
    )
} | {"text-decoration-line": "text-decoration", "list-style": "list-style-type", "overflow-y": "overflow"}
_WIDTH = re.compile(r"(?:(min|max)-width ?:|width ?([<>])=?) ?(\d{1,5})(?:\.\d+)?(px|r?em)")
_TEST_COST = 40


def styles(root: Element, sheets: Iterable[str], budget: Budget) -> dict[Element, Style]:
    """What the sheets and its own attribute declare for each element. Nothing is inherited here."""
    matcher = _Matcher(root, budget)
    declared: list[tuple[tuple[int, ...], str, str, Iterable[Element]]] = []
    for sheet in sheets:
        for selectors, content in _rules(tinycss2.parse_stylesheet(sheet, skip_comments=True)):
            if values := _declarations(content):
                for specificity, elements in matcher.each(tinycss2.serialize(selectors)):
                    declared += [((must, 0, *specificity), *value, elements) for value, must in values]
    for element in root.iterfind(".//*[@style]"):
        declared += [((must, 1), *value, [element]) for value, must in _declarations(element.get("style", ""))]
    found: defaultdict[Element, Style] = defaultdict(dict)
    for _, name, value, matched in sorted(declared, key=lambda declaration: declaration[0]):
        for element in matched:
            found[element][name] = value
    return dict(found)


def _rules(nodes: list[Any], depth: int = 0) -> Iterator[tuple[Any, Any]]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node.prelude, node.content
        elif node.type == "at-rule" and node.content and depth < 8:
            keyword = node.lower_at_keyword
            if keyword in ("layer", "supports") or (keyword == "media" and on_screen(tinycss2.serialize(node.prelude))):
                yield from _rules(tinycss2.parse_rule_list(node.content, skip_comments=True), depth + 1)


def on_screen(media: str) -> bool:
    """Whether a media query holds. One that asks for anything but the screen and its width does not."""

    def holds(query: str) -> bool:
        for bound, sign, amount, unit in _WIDTH.findall(query):
            if (int(amount) * (1 if unit == "px" else 16) <= SCREEN_PIXELS) != (bound == "min" or sign == ">"):
                return False
        return set(re.findall(r"[\w-]+", _WIDTH.sub("", query))) <= {"only", "screen", "all", "and"}

    queries = (query.strip() for query in " ".join(media.lower().split()).split(","))
    return any(holds(query.removeprefix("not ")) != query.startswith("not ") for query in queries)


def _declarations(content: Any) -> list[tuple[tuple[str, str], bool]]:
    """Each property and its value, and whether it is `!important`."""
    last = {
        (_PROPERTIES[node.lower_name], node.important): tinycss2.serialize(node.value).strip().lower()[:100]
        for node in tinycss2.parse_blocks_contents(content, skip_comments=True)
        if node.type == "declaration" and node.lower_name in _PROPERTIES
    }
    return [((name, value), important) for (name, important), value in last.items()]


class _Matcher:
    """One XPath query for each rule would read the whole page each time, and nothing could bound its work."""

    def __init__(self, root: Element, budget: Budget) -> None:
        self._budget, self._translator = budget, cssselect.HTMLTranslator()
        self._index: defaultdict[str, list[Element]] = defaultdict(list)
        for element in root.iter("*"):
            classes = {f".{name}" for name in element.get("class", "").split()}
            for key in ("*", str(element.tag), f"#{element.get('id', '')}", *classes):
                self._index[key].append(element)

    def each(self, selectors: str) -> Iterator[tuple[tuple[int, int, int], set[Element]]]:
        try:
            for selector in cssselect.parse(selectors):
                if selector.pseudo_element is None and (elements := self._matching(selector.parsed_tree)):
                    yield selector.specificity(), elements
        except (cssselect.SelectorError, etree.XPathError):
            return  # as a browser passes over a rule that it does not know

    def _matching(self, selector: Any) -> set[Element]:
        if not isinstance(selector, CombinedSelector):
            return self._compound(selector)
        if not (left := self._matching(selector.selector)):
            return left
        return {each for each in self._compound(selector.subselector) if self._follows(each, selector.combinator, left)}

    def _follows(self, element: Element, combinator: str, left: set[Element]) -> bool:
        others = element.iterancestors() if combinator in " >" else element.itersiblings(preceding=True)
        for other in islice(others, 1 if combinator in ">+" else None):
            self._spend(2)
            if other in left:
                return True
        return False

    def _compound(self, selector: Any) -> set[Element]:
        keys, part = [], selector
        while hasattr(part, "selector"):
            keys += [f".{part.class_name}"] if isinstance(part, Class) else []
            keys += [f"#{part.id}"] if isinstance(part, Hash) else []
            part = part.selector
        candidates = min((self._index.get(key, []) for key in (*keys, (part.element or "*").lower())), key=len)
        if not candidates or part is selector:
            self._spend(len(candidates) * 2)
            return set(candidates)
        path = f"self::{self._translator.xpath(selector)}"
        looks_around = len(self._index["*"]) // 20 if re.search("sibling|descendant|ancestor", path) else 0
        attributes = sum(len(value) for element in candidates for value in element.values())
        self._spend((len(candidates) * (_TEST_COST + looks_around) + attributes // 20) * (1 + len(path) // 400))
        return set(filter(etree.XPath(path), candidates))

    def _spend(self, amount: int) -> None:
        self._budget.spend(amount, "its style rules")
