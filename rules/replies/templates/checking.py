"""Finds the faults in a pack's replies, and in those that it inherits."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from rules.program import Files, Finding, PackError
from rules.replies.templates import denials, figures, paths
from rules.replies.templates.reading import (
    FILE,
    LINES,
    Layer,
    Line,
    Source,
    Template,
    Wanted,
    languages,
    layers,
    line_of,
    merged,
    phrases,
)
from schemas.structure import Condition, Structure

_MOST_FAULTS = 100
"""In one file."""
_ALWAYS_KNOWN = ("title", "as_of")
_COMPARISON_NAMES = ("label", "value", "limit", "relation", "citation", "person")

_Fault = tuple[str, str, str]
"""Text that is near it, its code and its message."""


def check(files: Files, structure: Structure) -> list[Finding]:
    """Every fault in a pack's templates. All are errors."""
    structure = structure.with_over_time()
    findings = {
        Finding(path, 1, "TEMPLATE_FORMAT", "name the file after its language, such as replies/es.toml")
        for path in files
        if path.startswith("replies/") and path.endswith(".toml") and not FILE.fullmatch(path) and path != denials.FILE
    }
    try:
        denials.ranking(files, structure)
    except PackError as error:
        findings.update(error.errors)
    notices: dict[str, int] = {}
    for language in next(reversed(languages(files, structure).values()), []):
        try:
            found = layers(files, structure, language)
            notices[found[-1].path] = len(checked(found, structure).notices)
        except PackError as error:
            findings.update(error.errors)
    for path, count in notices.items():
        if count < (most := max(notices.values())):
            message = f"it has {count} required notices and another language has {most}; translate each"
            findings.add(Finding(path, 1, "TEMPLATE_NOTICE_MISSING", message))
    return sorted(findings)


def checked(found: list[Layer], structure: Structure) -> Source:
    """The files as one. Raises `PackError`. An inherited entry that an importer replaces has no faults."""
    whole = merged(layer.source for layer in found)
    checker = _Checker(structure, whole)
    findings = [
        Finding(layer.path, line_of(layer.text, near), code, why)
        for number, layer in enumerate(found)
        for near, code, why in islice(
            checker.faults(layer.source, [each.source for each in found[:number]]), _MOST_FAULTS
        )
    ]
    if findings:
        raise PackError(findings)
    return whole


def _unknown(what: str, name: str, known: Collection[str], near: str | None = None) -> Iterator[_Fault]:
    if name not in known:
        from difflib import get_close_matches

        close = get_close_matches(name, list(known), 1)
        hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(sorted(known)[:12]) or 'none'}"
        yield near or name, "TEMPLATE_UNKNOWN_NAME", f"{name} is not {what}; {hint}"


class _Checker:
    def __init__(self, structure: Structure, whole: Source) -> None:
        self._structure, self._whole = structure, whole
        self._outputs = paths.sayable(structure)
        self._facts = dict(paths.walk(structure.conditions))
        every = (*self._facts.items(), *paths.walk(structure.outputs))
        self._sensitive = {path for path, item in every if item.sensitive}
        self._rules = {rule.id for rule in structure.rules.values()}
        self._functions = {name.partition("(")[0] for name in structure.functions}

    def faults(self, source: Source, inherited: list[Source]) -> Iterator[_Fault]:
        for place in ("verdicts", "denials", "warnings"):
            for _, text in self._standing(source, place):
                yield from self._text(text, _ALWAYS_KNOWN, place)
        for key, text in self._standing(source, "comparisons"):
            yield from self._text(text, _COMPARISON_NAMES, "comparisons")
            yield from self._comparison_key(key)
        for name, text in self._standing(source, "questions"):
            yield from self._question(name, text)
        standard = phrases("en")
        for name, text in self._standing(source, "phrases"):
            yield from _unknown("a built-in phrase", name, standard)
            if name in standard:
                cites = ["citation"] * (name in ("limit", "threshold", "is", "is_not"))
                yield from self._text(text, [*standard[name].names, *cites], "phrases")
            if name == "number" and not figures.NUMBER_FORM.fullmatch(text):
                yield (
                    text,
                    "TEMPLATE_FORMAT",
                    "number must be 1234567.89 as the language writes it, such as 1.234.567,89",
                )
        if source.ask and source.ask == self._whole.ask:
            lists = [path for path, out in paths.walk(self._outputs.values()) if out.item and not out.item.fields]
            yield from _unknown("an output that lists facts", source.ask, lists)
        for place in LINES:
            earlier = {line.id for each in inherited for line in getattr(each, place)}
            standing = {line.id: line for line in getattr(self._whole, place)}
            seen: set[str] = set()
            for line in getattr(source, place):
                if line.id in seen:
                    yield f'"{line.id}"', "TEMPLATE_FORMAT", f"two lines of {place} have the id {line.id}"
                elif line.id and not line.text:
                    yield from _unknown(
                        f"the id of an inherited line of {place}", line.id, earlier - {""}, f'"{line.id}"'
                    )
                elif not line.id or standing.get(line.id) is line:
                    yield from self._line(line, place)
                seen.update([line.id] if line.id else ())

    def _standing(self, source: Source, place: str) -> list[tuple[Any, str]]:
        return [entry for entry in getattr(source, place).items() if entry in getattr(self._whole, place).items()]

    def _text(self, text: str, names: Collection[str], place: str, within: str | None = None) -> Iterator[_Fault]:
        try:
            used = Template(text).names
        except ValueError as error:
            yield text.strip()[:30], "TEMPLATE_SYNTAX", f"in {place}: {error}"
            return
        if not text.strip() and place != "comparisons":
            yield place, "TEMPLATE_FORMAT", f"an empty text in {place}"
        for name in used:
            if name not in names and not self._sensitive.isdisjoint((name, f"{within}.{name}")):
                yield f"{{{name}}}", "TEMPLATE_SENSITIVE", f"{name} is sensitive, so no reply may state it"
            else:
                yield from _unknown(f"a placeholder of {place}", name, names, f"{{{name}}}")

    def _comparison_key(self, key: str) -> Iterator[_Fault]:
        name = key.partition("=")[0]
        if "." not in name or self._structure.dialect == "cer":
            return
        results = {result for rule in self._structure.rules.values() for result in rule.formulas}
        heads = {name.rsplit(".", dots)[0] for dots in range(1, name.count(".") + 1)}
        if heads.isdisjoint({*self._rules, *self._facts, *self._functions, *results}):
            yield from _unknown("a rule", name.rpartition(".")[0], self._rules, key)

    def _is_personal(self, path: str) -> bool:
        root, dot, _ = path.partition(".")
        return bool(dot and root in self._facts and self._facts[root].key)

    def _question(self, name: str, text: str) -> Iterator[_Fault]:
        yield from _unknown("a fact", name, self._facts)
        yield from self._text(text, ["person"] if self._is_personal(name) else [], "questions")
        if self._is_personal(name) and "{person}" not in text:
            yield name, "TEMPLATE_FORMAT", f"the question for {name} must say whom it is about: put {{person}} in it"

    def _line(self, line: Line, place: str) -> Iterator[_Fault]:
        lists = paths.lists_along(self._outputs, line.each) if line.each is not None else []
        if line.each is not None and (not lists or place == "notices"):
            known = [path for path, _ in paths.walk(self._outputs.values()) if paths.lists_along(self._outputs, path)]
            what = f"a list of records among the outputs that {place} may use"
            yield from _unknown(what, line.each, () if place == "notices" else known)
            return
        scope = paths.in_scope(self._outputs, lists)
        # A notice takes no output, since a line whose output is unknown is left out.
        names = {*_ALWAYS_KNOWN, *(() if place == "notices" else scope)}
        if line.rule is not None:
            yield from _unknown("a rule", line.rule, self._rules)
        if line.function is not None:
            yield from _unknown("a function", line.function, self._functions)
        if line.assumed is not None:
            declared = [path for path, fact in self._facts.items() if fact.absent is not None]
            yield from _unknown("a fact whose absence has a declared meaning", line.assumed, declared)
        for_each = line.function or any(rule.each for rule in self._structure.rules.values() if rule.id == line.rule)
        if line.passed is not None and not for_each:
            yield "passed", "TEMPLATE_FORMAT", "passed needs a function, or a rule that runs for each person"
        if line.rule or line.function:
            names |= {"citation", *(["missing"] if line.passed == "unknown" else [])}
        if for_each or self._is_personal(line.assumed or "") or any(each.condition.key for each in lists):
            names.add("person")
        yield from self._text(line.text, names, place, line.each)
        if line.plural:
            yield from self._text(line.plural, names, place, line.each)
            if not ("{person}" in line.text and "{person}" in line.plural):
                yield line.plural[:30], "TEMPLATE_FORMAT", "a line with a plural needs {person} in both its texts"
        for tests in (line.when, line.unless):
            yield from _tests(tests, {name: field.condition for name, field in scope.items()})


def _tests(tests: Mapping[str, Wanted], scope: Mapping[str, Condition]) -> Iterator[_Fault]:
    for name, wanted in tests.items():
        yield from _unknown("an output that a reply may depend on", name, scope)
        if name not in scope:
            continue
        output = scope[name].item or scope[name]
        for value in wanted if isinstance(wanted, list) else [wanted]:
            if value == "none" and scope[name].optional:
                continue
            if output.values:
                yield from _unknown(f"a value of {name}", str(value), output.values)
            elif (output.type == "BOOLEAN") != isinstance(value, bool):
                yield name, "TEMPLATE_FORMAT", f"{name} is {output.type}, so it is never {value!r}"
