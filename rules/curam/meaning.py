"""What the rule-set hash of a Cúram pack covers. Each part that release 0.1.0 lacked is there only if it is used."""

from collections.abc import Iterator
from typing import Any

from msgspec import json

from rules.curam.folder import Folder
from rules.curam.model import Type
from rules.curam.structure import tables
from schemas.jsonio import dumps


def meaning(folder: Folder) -> Iterator[bytes]:
    """All that can change a decision or its wording, and nothing of layout, comments or editors' metadata."""

    def written(declared: Type | None) -> Any:
        return declared and [declared.kind, declared.name, declared.ruleset, [*map(written, declared.arguments)]]

    yield json.encode(["cer/1", folder.manifest], order="deterministic")
    for cls in sorted((cls for cls in folder.library.classes() if not cls.stand_in), key=lambda cls: cls.qualified):
        yield dumps([cls.qualified, written(cls.extends), cls.abstract, cls.initialization, cls.lifetime])
        for name, each in sorted(cls.attributes.items()):
            nodes = [
                [node.tag, node.options, len(node.children), written(node.type), getattr(node.target, "text", None)]
                for node in (each.derivation.walk() if each.derivation else ())
            ]
            yield dumps(
                [name, written(each.type), each.abstract, each.label, each.documentation, each.legislation, nodes]
            )
    yield dumps(list(tables(folder.rates)))
    if codes := folder.library.codes:
        yield dumps([[table, sorted(codes[table])] for table in sorted(codes)])
    library = folder.library
    patterns = ((each, node.target) for each, node in library.expressions("ResourceMessage"))
    later = {
        "descriptions": sorted([*code, sorted(texts.items())] for code, texts in library.descriptions.items()),
        "translations": sorted(
            [a.qualified, p.key, sorted(p.translations.items())] for a, p in patterns if p.translations
        ),
        "relations": sorted([a.qualified, a.relation] for a in library.attributes() if a.relation and folder.is_marked),
        "displayed": sorted(a.qualified for a in library.attributes() if a.displayed and _displays(folder)),
    }
    yield from (dumps([name, part]) for name, part in later.items() if part)


def _displays(folder: Folder) -> bool:
    return bool(folder.manifest.display) or any(each.display for each in folder.manifest.periods)
