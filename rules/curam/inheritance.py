"""Joins each class to its parent, and checks what depends on the whole line of ancestors."""

from itertools import takewhile

from rules.curam.model import RULE_SET, Attribute, Gap, Library, Node, RuleClass, Type
from rules.values import nearest

MOST_ANCESTORS = 1000


def no_such_class(library: Library, wanted: Type) -> str:
    close = nearest(wanted.name, library.sets[wanted.ruleset].classes)
    return f"The rule set {wanted.ruleset} has no class {wanted.name}.{f' Did you mean {close}?' if close else ''}"


def link_classes(library: Library) -> None:
    root = RuleClass("Root", "RuleObject", "(built in)", 1, abstract=True, stand_in=True)
    description = Attribute(root, "description", 1, Type("curam.creole.value.Message"), Node("defaultDescription", 1))
    root.attributes["description"] = description
    depths = {root: 0}
    for start in library.classes():
        line: dict[RuleClass, None] = {}
        cls = start
        while cls not in depths:
            line[cls] = None
            parent = _parent(library, cls) or root
            if parent in line:
                names = " > ".join(each.qualified for each in [*list(line)[list(line).index(parent) :], parent])
                cls.fault = library.error(cls.file, cls.line, "INHERITANCE_CYCLE", f"A class extends itself: {names}.")
                parent = root
            cls.parent = parent
            cls = parent
        for cls in reversed(line):
            parent = cls.parent or root
            if depths[parent] > MOST_ANCESTORS:
                message = f"{cls.qualified} is past the limit of {MOST_ANCESTORS} ancestors."
                cls.fault = library.error(cls.file, cls.line, "LIMIT_EXCEEDED", message)
                cls.parent = parent = root
            depths[cls] = depths[parent] + 1
            _inherit(library, cls, parent)


def _parent(library: Library, cls: RuleClass) -> RuleClass | None:
    if cls.extends is None:
        return None
    found = library.resolve(cls.extends)
    if isinstance(found, RuleClass):
        return found
    if found is None:
        cls.fault = library.error(cls.file, cls.line, "UNKNOWN_CLASS", no_such_class(library, cls.extends))
    cls.gap = found
    return None


def _inherit(library: Library, cls: RuleClass, parent: RuleClass) -> None:
    cls.gap = cls.gap or parent.gap or (Gap(RULE_SET, cls.ruleset) if cls.stand_in else None)
    cls.fault = cls.fault or library.sets[cls.ruleset].fault or parent.fault
    cls.lifetime = cls.lifetime or parent.lifetime
    for ancestor in parent.lineage():
        for name, attribute in cls.attributes.items():
            ancestor.overrides.setdefault(name, []).append(attribute)
    if cls.abstract or cls.stand_in:
        return
    if cls.dates() is None:
        message = (
            f"The start and end of {cls.qualified} ({', '.join(filter(None, cls.lifetime or ()))}) are not both "
            "specified Date attributes, so the facts must give its `exists` timeline."
        )
        library.warn(cls.file, cls.line, "UNUSABLE_LIFETIME", message)
    unimplemented = [each for each in cls.visible().values() if each.abstract]
    seen = list(takewhile(lambda each: not each.stand_in, cls.lineage()))
    if own := [each.name for each in unimplemented if each.owner in seen]:
        message = f'{cls.qualified} must implement {", ".join(own)}, or have abstract="true".'
        cls.fault = library.error(cls.file, cls.line, "ABSTRACT_ATTRIBUTE", message)
    elif unimplemented:  # the vendor's own class may well derive them
        names = ", ".join(each.name for each in unimplemented)
        message = f"{cls.qualified} does not implement {names}, for which the stand-in base class has no rule."
        library.warn(cls.file, cls.line, "ABSTRACT_ATTRIBUTE", message)
