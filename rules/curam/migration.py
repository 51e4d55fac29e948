"""The migration report: what loads, what can run now, and what is missing, ranked by how much it blocks."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from rules.curam.linker import Linker, Use
from rules.curam.model import JAVA_METHOD, LOAD_ERROR, RATE_TABLE, RULE_SET, Attribute, Gap, Library
from rules.graph_order import components

_CODES = {JAVA_METHOD: "MISSING_JAVA_METHOD", RATE_TABLE: "MISSING_RATE_TABLE", RULE_SET: "MISSING_RULE_SET"}
REMEDIES = {
    JAVA_METHOD: "Install a plug-in that provides it.",
    RATE_TABLE: "Add its .dmx files, or its figures to a CSV file in rates/.",
    RULE_SET: "Add its XML to the folder.",
}
_MOST_NAMED = 5


def report(library: Library, linker: Linker, needed: Collection[Gap] | None) -> dict[str, Any]:
    """`needed` is what the program reaches, if there is one. Also adds a warning to the library for each gap."""
    gaps = sorted({*linker.uses, *(need for needs in linker.needs.values() for need in needs if type(need) is Gap)})
    masks = _blockers(linker, gaps) if gaps else {}
    blocked = {each: masks[each] for each in library.attributes() if _is_calculated(each) and masks.get(each)}
    blocks: Counter[Gap] = Counter()
    frees: Counter[Gap] = Counter()
    names = {}
    for mask, count in Counter(blocked.values()).items():
        found = [gaps[bit] for bit in _bits(mask)]
        blocks.update(dict.fromkeys(found, count))
        frees[found[0]] += count * (len(found) == 1)
        names[mask] = few([f"{gap.kind} {gap.name}" for gap in found])

    missing = []
    for gap in sorted(linker.uses, key=lambda gap: (-blocks[gap], -len(linker.uses[gap]), gap)):
        uses = linker.uses[gap]
        first = min(uses)
        library.warn(first.file, first.line, _CODES[gap.kind], _describe(library, gap, uses, blocks[gap]))
        row = {"kind": gap.kind, "name": gap.name, "blocks": blocks[gap], "frees": frees[gap], "uses": len(uses)}
        row |= {} if needed is None else {"needed_by_program": gap in needed}
        missing.append(row | {"file": first.file, "line": first.line})

    rule_sets = list(_rule_sets(library, blocked))
    calculated = sum(row["calculated"] for row in rule_sets)
    counts = {
        "rule sets": len(rule_sets),
        "classes": sum(row["classes"] for row in rule_sets),
        "attributes": sum(row["attributes"] for row in rule_sets),
        "calculated attributes": calculated,
        "calculated attributes that can run now": calculated - len(blocked),
        "attributes blocked": len(blocked),
        **{f"missing {kind}s": sum(row["kind"] == kind for row in missing) for kind in _CODES},
        f"{LOAD_ERROR}s": len(set(library.errors)),
    }
    return {
        "summary": [{"what": what, "count": count} for what, count in counts.items()],
        "missing": missing,
        "rule_sets": rule_sets,
        "blocked_attributes": [
            {"attribute": each.qualified, "needs": names[mask], "file": each.owner.file, "line": each.line}
            for each, mask in blocked.items()
        ],
    }


def _blockers(linker: Linker, gaps: list[Gap]) -> dict[Hashable, int]:
    """For each vertex, a bit for every gap that it reaches. One pass, however many gaps and cycles there are."""
    bits: dict[Hashable, int] = {gap: 1 << at for at, gap in enumerate(gaps)}
    masks: dict[Hashable, int] = {}
    for members in components(linker.needs):
        mask = 0
        for member in members:
            mask |= bits.get(member, 0)
            for need in linker.needs.get(member, ()):
                mask |= masks.get(need, 0)
        masks.update(dict.fromkeys(members, mask))
    return masks


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def few(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _describe(library: Library, gap: Gap, uses: list[Use], blocks: int) -> str:
    details = few(sorted({use.detail for use in uses} - {""}))
    ruleset = library.sets.get(gap.name) if gap.kind == RULE_SET else None
    state = "is missing" if ruleset is None else "has only a stand-in" if ruleset.stand_in else "is incomplete"
    wanted = f" (wanted: {details})" if details else ""
    return f"The {gap.kind} {gap.name} {state}{wanted}, which blocks {blocks} attribute(s). {REMEDIES[gap.kind]}"


def _rule_sets(library: Library, blocked: dict[Attribute, int]) -> Iterator[dict[str, Any]]:
    stopped = Counter(each.owner.ruleset for each in blocked)
    for name, ruleset in sorted(library.sets.items()):
        if not ruleset.stand_in:
            own = [cls for cls in ruleset.classes.values() if not cls.stand_in]
            attributes = [each for cls in own for each in cls.attributes.values()]
            count = sum(map(_is_calculated, attributes))
            row = {"rule_set": name, "file": ruleset.file, "classes": len(own), "attributes": len(attributes)}
            yield row | {"calculated": count, "can_run": count - stopped[name], "blocked": stopped[name]}


def _is_calculated(attribute: Attribute) -> bool:
    """One whose rule could not be read counts too."""
    return attribute.derivation is not None or attribute.fault is not None
