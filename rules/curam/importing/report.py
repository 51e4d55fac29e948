"""The migration report that comes with an imported pack, as data and as a page."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rules import xml
from rules.curam.folder import Folder
from rules.curam.importing.products import Product
from rules.curam.migration import REMEDIES
from rules.curam.plan import Plan
from rules.curam.syntax import optional
from rules.program import Finding

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&]")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def described(folder: Folder, plan: Plan | None, products: list[Product], found: dict[str, Any]) -> dict[str, Any]:
    """`found` is the report of `rules check`. Here the gaps are ranked by what filling each alone would free."""
    library = folder.library
    product_tables = [
        fault
        for table, faults in folder.data.faults.items()
        if "PRODUCT" in table or "CREOLE" in table
        for fault in faults
    ]
    errors = sorted({*library.errors, *library.new_errors, *product_tables})
    return {
        "format": "curam-migration/1",
        "program": folder.manifest.name if plan else None,
        **found,
        "missing": sorted(found["missing"], key=lambda row: (-row["frees"], -row["blocks"])),
        "errors": [asdict(each) | {"stops_program": plan is None or plan.reached.meets(each)} for each in errors],
        "warnings": [
            asdict(each)
            for each in sorted(set(library.warnings))
            if not each.code.startswith("MISSING_") or each.code in ("MISSING_INCLUDE", "MISSING_MESSAGE")
        ],
        "products": [
            {
                "name": each.name,
                "entry": ", ".join(dict.fromkeys(s.entry.qualified for s in each.spans)),
                "problem": each.problem,
            }
            for each in products
        ],
        "evidence": list(_evidence(folder)),
    }


def _evidence(folder: Folder) -> Iterator[dict[str, Any]]:
    """Each dynamic evidence type, with what its latest definition demands of a record."""
    data = folder.data
    names = {row["evidenceTypeCode"]: row["logicalName"] for row in data.rows("EVIDENCETYPEDEF")}
    versions = sorted(data.rows("EVIDENCETYPEVERSIONDEF"), key=lambda row: row["effectiveFrom"])
    paths = {row["evidenceTypeDefID"]: data.file_of(row, "xmlMetadata") for row in versions}
    for row in data.rows("EVIDENCETYPEDEF"):
        path, name = paths.get(row["evidenceTypeDefID"]), row["logicalName"]
        root = xml.parse(path, folder.files[path]) if path else None
        elements = [] if root is None or isinstance(root, Finding) else list(root.iter())
        classes = folder.library.named(f"{name}DataRuleSet.{name}")
        yield {
            "type": name,
            "class": classes[0].qualified if classes else "",
            "mandatory": [optional(each, "name") for each in elements if optional(each, "mandatory") == "true"],
            "parents": [
                names.get(code := optional(each, "evidenceTypeCode"), code)
                for each in elements
                if each.tag in ("MandatoryParent", "OptionalParent")
            ],
        }


def headline(report: dict[str, Any]) -> str:
    counts = {row["what"]: row["count"] for row in report["summary"]}
    able, total = counts["calculated attributes that can run now"], counts["calculated attributes"]
    share = f" ({1000 * able // total / 10}%)" if total else ""
    return f"{able} of {total} calculated attributes can run{share}, in {counts['rule sets']} rule sets."


def obstacles(report: dict[str, Any]) -> list[str]:
    """What the program still needs, in a line each."""
    errors = [f"{e['file']}:{e['line']}: {e['code']}: {e['message']}" for e in report["errors"] if e["stops_program"]]
    gaps = (row for row in report["missing"] if row.get("needed_by_program"))
    return errors + [f"The {row['kind']} {row['name']}. {REMEDIES[row['kind']]}" for row in gaps]


def page(report: dict[str, Any]) -> str:
    parts = ["# Migration report", f"{headline(report)} `decisis rules check` gives today's figures."]
    if report["program"] is None:
        parts.append("The pack is not a program yet. In cer.toml, name its entry class, outcome and outputs.")
    elif needs := obstacles(report):
        parts += [f"## What {_text(report['program'])} still needs", "\n".join(f"- {_text(each)}" for each in needs)]
    else:
        parts.append(f"{_text(report['program'])} has all that it needs.")
    for key, title, about in _SECTIONS:
        parts += [f"## {title}", about, _table(report[key])] if report[key] else []
    return "\n\n".join(parts) + "\n"


_SECTIONS = (
    ("missing", "Gaps", "`frees` counts the attributes that lack only this, and `blocks` all that lack it."),
    ("errors", "Errors", "An error stops only what reads it."),
    ("products", "Products", "A pack is one product. To import another, give its name as `--product`."),
    ("evidence", "Dynamic evidence", "A type with no class needs its generated rule sets copied in."),
    ("rule_sets", "What runs", "Only calculated attributes count."),
    ("blocked_attributes", "What is blocked", "An attribute is blocked if any branch of it needs a gap."),
    ("warnings", "Warnings", "None of these stops a decision."),
)


def _table(rows: Sequence[dict[str, Any]]) -> str:
    lines = [[name.replace("_", " ") for name in rows[0]], ["---"] * len(rows[0])]
    lines += [[*map(_text, row.values())] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = ", ".join(value) if isinstance(value, list) else str(value)
    return _MARKDOWN.sub(r"\\\g<0>", _UNPRINTABLE.sub(" ", text))
