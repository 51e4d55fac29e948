"""Makes a pack of a Cúram project: its files unchanged, a manifest, skeletons to fill in, and a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import json

from rules.curam import migration
from rules.curam.folder import Folder
from rules.curam.importing import plug_in, report
from rules.curam.importing.products import Product, products_of
from rules.curam.importing.request import request_skeleton
from rules.curam.importing.settings import components_text, program_text
from rules.curam.manifest import MANIFEST
from rules.curam.plan import Plan
from rules.curam.project import MARK
from rules.program import Files
from rules.values import nearest
from schemas.errors import UsageError
from schemas.names import loose


@dataclass(frozen=True)
class Imported:
    files: Files
    report: dict[str, Any]


def imported(project: Files, order: Sequence[str], product: str | None) -> Imported:
    """`order` is the project's own order of components. Raises `UsageError`."""
    files = dict(project)
    is_kept = MANIFEST in files
    if is_kept and product:
        raise UsageError(
            f"The project has a {MANIFEST}, which is kept, so --product has nothing to choose. Leave it out."
        )
    files.setdefault(MANIFEST, components_text(files, order).encode())
    folder = Folder(files)
    if not any(not each.stand_in for each in folder.library.sets.values()) and not folder.library.errors:
        raise UsageError("No Cúram rule set is there. Give the folder that holds EJBServer/ or components/.")
    products = products_of(folder)
    if not is_kept and (chosen := _chosen(products, product)):
        files[MANIFEST] = program_text(chosen, files[MANIFEST].decode()).encode()
        folder = Folder(files)
    plan = Plan(folder) if folder.manifest.entry else None
    if any(error.file == MANIFEST for error in folder.library.errors):
        plan = None
    found = report.described(
        folder, plan, products, migration.report(folder.library, folder.linker, plan.reached.gaps if plan else None)
    )
    files |= plug_in.skeleton(folder, [row["name"] for row in found["missing"] if row["kind"] == "Java method"])
    if plan:
        files["request.json"] = _pretty(request_skeleton(folder, plan))
    files |= {"migration.json": _pretty(found), "MIGRATION.md": report.page(found).encode()}
    del files[MARK]
    return Imported(files, found)


def _chosen(products: list[Product], name: str | None) -> Product | None:
    """With no name, the first whose classes are all here."""
    usable = [each for each in products if each.is_usable]
    if name is None:
        return usable[0] if usable else None
    named = [each for each in products if loose(name) in map(loose, (each.name, each.title, each.id))]
    if not named:
        names = [each.name for each in products]
        hint = (
            f"Did you mean {close}?" if (close := nearest(name, names)) else f"They are: {', '.join(names) or 'none'}."
        )
        raise UsageError(f"--product: the project has no product {name}. {hint}")
    if not named[0].is_usable:
        raise UsageError(f"--product: {named[0].name} cannot be a program: {named[0].problem}")
    return named[0]


def _pretty(value: Any) -> bytes:
    return json.format(json.encode(value)) + b"\n"
