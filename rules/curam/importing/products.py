"""A project's products: from its product tables or, where it has none, from the classes that decide a case."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise

from rules.curam.dmx import Row
from rules.curam.folder import Folder
from rules.curam.model import RuleClass

OUTCOME = "isEligibleTimeline"

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


@dataclass
class Span:
    first: date | None
    last: date | None
    entry: RuleClass
    display: list[RuleClass] = field(default_factory=list)


@dataclass
class Product:
    id: str
    title: str
    name: str = ""
    """As a program is named."""
    spans: list[Span] = field(default_factory=list)
    problem: str = ""

    @property
    def is_usable(self) -> bool:
        return not self.problem


def products_of(folder: Folder) -> list[Product]:
    products = _Tables(folder).products() or [
        Product(cls.qualified, cls.name, spans=[Span(None, None, cls)])
        for cls in folder.library.classes()
        if not cls.abstract and (outcome := cls.find(OUTCOME)) and outcome.derivation and not _is_part(folder, cls)
    ]
    names = Counter[str]()
    for product in products:
        name = "-".join(re.findall("[a-z0-9]+", _WORD_START.sub(" ", product.title).lower()))[:60] or "product"
        names[name] += 1
        product.name = name if names[name] == 1 else f"{name}-{names[name]}"
    return products


def _is_part(folder: Folder, cls: RuleClass) -> bool:
    """A calculator may have an attribute of the same name. A case extends something, or at least no rule creates it."""
    is_case = cls.descends_from("ProductEligibilityEntitlementRuleSet.AbstractCase")
    return not is_case and any(cls in made for made in folder.linker.makes.values())


class _Tables:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._links = self._by("CREOLERULECLASSLINK", "creoleRuleClassLinkID")
        self._sets = self._by("CREOLERULESET", "creoleRuleSetID")
        self._categories = self._by("CREOLEPRODUCTDECISIONDISPCAT", "creoleProductDecisionDispCatID")
        self._tabs: dict[str, list[Row]] = defaultdict(list)
        for row in folder.data.rows("CREOLEPRODUCTPERIODDISPCAT"):
            self._tabs[row["creoleProductPeriodID"]].append(row)

    def _by(self, table: str, column: str) -> dict[str, Row]:
        return {row[column]: row for row in reversed(self._folder.data.rows(table))}

    def products(self) -> list[Product]:
        names = self._by("PRODUCT", "productID")
        products: dict[str, Product] = {}
        for row in self._folder.data.rows("CREOLEPRODUCTPERIOD"):
            product = products.setdefault(row["productID"], Product(row["productID"], ""))
            try:
                span = self._span(row)
            except ValueError as error:
                product.problem = f"{row.file}:{row.line}: {error}."
            else:
                product.spans += [] if span in product.spans else [span]
        for product in products.values():
            product.spans.sort(key=lambda span: span.first or date.min)
            if any((a.last or date.max) >= (b.first or date.min) for a, b in pairwise(product.spans)):
                product.problem = "its periods overlap."
            code = names[product.id]["name"] if product.id in names else ""
            by_rules = (
                product.spans[-1].entry.ruleset.removesuffix("RuleSet") if product.spans else f"Product {product.id}"
            )
            product.title = self._folder.library.descriptions.get(("ProductName", code), {}).get("en", by_rules)
        return list(products.values())

    def _span(self, row: Row) -> Span:
        """Raises `ValueError`."""
        entry = self._class(row["decisionRCLID"])
        if entry is None or entry.abstract or not entry.find(OUTCOME):
            raise ValueError(f"the project has no class with an {OUTCOME} for its decisionRCLID")
        tabs = sorted(self._tabs[row["creoleProductPeriodID"]], key=self._place)
        classes = filter(None, (self._class(tab["decisionDetailsRCLID"]) for tab in tabs))
        display = [cls for cls in dict.fromkeys(classes) if any(each.displayed for each in cls.visible().values())]
        first, last = (None if day in (date.min, date.max) else day for day in map(row.day, ("startDate", "endDate")))
        return Span(first, last, entry, display)

    def _place(self, tab: Row) -> int:
        category = self._categories.get(tab["creoleProductDecisionDispCatID"])
        return int(category["displayOrder"]) if category and re.fullmatch("[0-9]{1,9}", category["displayOrder"]) else 0

    def _class(self, link_id: str) -> RuleClass | None:
        link = self._links.get(link_id)
        if link is None:
            return None
        ruleset = self._sets.get(link["creoleRuleSetID"])
        found = self._folder.library.named(".".join([*([ruleset["name"]] if ruleset else []), link["ruleClassName"]]))
        return found[0] if len(found) == 1 else None
