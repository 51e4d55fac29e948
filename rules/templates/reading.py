"""Reads and checks `replies/<language>.toml`. `docs/replies.md` describes the format."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from rules.program import Files, Finding
from schemas.codes import WarningCode
from schemas.structure import Condition, Structure

FORMAT = "replies/1"
BUILT_IN = ("en", "es")
ALWAYS_KNOWN = ("title", "as_of")
COMPARISON_NAMES = ("label", "value", "limit", "relation", "citation")

Decided = Literal["eligible", "ineligible", "undetermined", "needs_review"]

_FILE = re.compile(r"replies/([a-z]{2,3})\.toml")
_BRACES = re.compile(r"(\{\{|\}\}|\{[^{}]*\}|[{}])")


class Template:
    """Text with `{name}` placeholders, and `{{` and `}}` for braces. A value is never itself read as a template."""

    __slots__ = ("head", "names", "slots")

    def __init__(self, text: str) -> None:
        literals, names = [""], []
        for index, piece in enumerate(_BRACES.split(" ".join(text.split()))):
            if index % 2 == 0:
                literals[-1] += piece
            elif piece in ("{{", "}}"):
                literals[-1] += piece[0]
            elif len(piece) == 1:
                raise ValueError(f"a lone {piece}; write {piece * 2} for a brace")
            else:
                names.append(piece[1:-1])
                literals.append("")
        self.head = literals[0]
        self.names = tuple(names)
        self.slots = tuple(zip(names, literals[1:], strict=True))

    def fill(self, values: Mapping[str, str]) -> str:
        text = self.head
        for name, literal in self.slots:
            text = f"{text}{values[name]}{literal}"
        return text


class Line(msgspec.Struct, forbid_unknown_fields=True):
    """A statement, made when all of its conditions hold."""

    text: str
    outcome: list[Decided] = []
    rule: str | None = None
    """This rule is among the decision's reasons."""
    when: dict[str, bool | int | str] = {}
    """Outputs and the values that they must have."""


class Source(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal["replies/1"]
    title: str = ""
    verdicts: dict[Decided, str] = {}
    results: list[Line] = []
    reasons: list[Line] = []
    advice: list[Line] = []
    notices: list[Line] = []
    warnings: dict[WarningCode, str] = {}
    comparisons: dict[str, str] = {}
    questions: dict[str, str] = {}
    labels: dict[str, str] = {}
    values: dict[str, dict[str, str]] = {}
    citations: dict[str, str] = {}
    phrases: dict[str, str] = {}


@cache
def _built_in(language: str) -> Source:
    return msgspec.convert(tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text("utf-8")), Source)


def built_in(language: str) -> Source:
    return _built_in(language if language in BUILT_IN else "en")


def phrases(language: str) -> Mapping[str, Template]:
    """The built-in phrases, in English for a language that has none."""
    return _phrases(language if language in BUILT_IN else "en")


@cache
def _phrases(language: str) -> Mapping[str, Template]:
    return {name: Template(text) for name, text in _built_in(language).phrases.items()}


def sayable(structure: Structure) -> dict[str, Condition]:
    """The outputs that a reply may state. An output that merely repeats a sensitive fact is not one."""
    hidden = {fact.name for fact in structure.conditions if fact.sensitive}
    return {out.name: out for out in structure.outputs if not out.sensitive and out.name not in hidden}


def languages(files: Files) -> list[str]:
    return sorted(match[1] for path in files if (match := _FILE.fullmatch(path)))


def read(files: Files, language: str, structure: Structure) -> tuple[Source | None, list[Finding]]:
    """The source comes back only if it has no fault."""
    path = f"replies/{language}.toml"
    try:
        text = files[path].decode("utf-8-sig")
        data = tomllib.loads(text)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        last = files[path].rstrip().count(b"\n") + 1 if "end of document" in str(error) else 1
        return None, [Finding(path, int(at[1]) if at else last, "TEMPLATE_SYNTAX", f"not TOML in UTF-8: {error}")]
    if data.get("format") != FORMAT:
        return None, [Finding(path, _line(text, "format"), "TEMPLATE_FORMAT", f'start with format = "{FORMAT}"')]
    try:
        source = msgspec.convert(data, Source)
    except msgspec.ValidationError as error:
        named = re.search(r"[`']([^`']+)[`']", str(error).partition(" - at ")[0])
        return None, [Finding(path, _line(text, named[1]) if named else 1, "TEMPLATE_FORMAT", str(error))]
    findings = [Finding(path, _line(text, near), code, why) for near, code, why in _faults(source, structure)]
    return (None if findings else source), findings


def check(files: Files, structure: Structure) -> list[Finding]:
    """Every fault in a pack's templates. All are errors."""
    findings = [
        Finding(path, 1, "TEMPLATE_FORMAT", "name the file after its language, such as replies/es.toml")
        for path in files
        if path.startswith("replies/") and path.endswith(".toml") and not _FILE.fullmatch(path)
    ]
    notices: dict[str, int] = {}
    for language in languages(files):
        source, faults = read(files, language, structure)
        findings += faults
        if source:
            notices[language] = len(source.notices)
    for language, count in notices.items():
        if count < (most := max(notices.values())):
            message = f"it has {count} required notices and another language has {most}; translate each"
            findings.append(Finding(f"replies/{language}.toml", 1, "TEMPLATE_NOTICE_MISSING", message))
    return sorted(findings)


def _line(text: str, near: str) -> int:
    """TOML readers keep no positions, so this is the first line, other than a comment, that holds `near`."""
    lines = enumerate(text.split("\n"), 1)
    return next((number for number, line in lines if near in line and not line.lstrip().startswith("#")), 1)


_Fault = tuple[str, str, str]
"""Text that is near it, its code and its message."""


def _unknown(what: str, name: str, known: Collection[str], near: str | None = None) -> Iterator[_Fault]:
    if name not in known:
        from difflib import get_close_matches

        close = get_close_matches(name, list(known), 1)
        hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(sorted(known)[:12]) or 'none'}"
        yield near or name, "TEMPLATE_UNKNOWN_NAME", f"{name} is not {what}; {hint}"


def _faults(source: Source, structure: Structure) -> Iterator[_Fault]:
    outputs = sayable(structure)
    sensitive = {item.name for item in (*structure.conditions, *structure.outputs) if item.sensitive}
    rule_ids = {rule.id for rule in structure.rules.values()}

    def text_faults(text: str, names: Collection[str], place: str) -> Iterator[_Fault]:
        try:
            used = Template(text).names
        except ValueError as error:
            yield text.strip()[:30], "TEMPLATE_SYNTAX", f"in {place}: {error}"
            return
        if not text.strip() and place != "comparisons":
            yield place, "TEMPLATE_FORMAT", f"an empty text in {place}"
        for name in used:
            if name in sensitive and name not in names:
                yield f"{{{name}}}", "TEMPLATE_SENSITIVE", f"{name} is sensitive, so no reply may state it"
            else:
                yield from _unknown(f"a placeholder of {place}", name, names, f"{{{name}}}")

    tables: dict[str, tuple[Mapping[Any, str], Collection[str]]] = {
        "verdicts": (source.verdicts, ALWAYS_KNOWN),
        "warnings": (source.warnings, ALWAYS_KNOWN),
        "comparisons": (source.comparisons, COMPARISON_NAMES),
        "questions": (source.questions, ()),
    }
    for place, (table, names) in tables.items():
        for text in table.values():
            yield from text_faults(text, names, place)
    for name in source.questions:
        yield from _unknown("a fact", name, [fact.name for fact in structure.conditions])
    for key in source.comparisons:
        rule, dot, name = key.partition("=")[0].rpartition(".")
        if dot and structure.dialect != "cer" and rule not in {fact.name for fact in structure.conditions}:
            yield from _unknown("a rule", rule, rule_ids, key)
    standard = phrases("en")
    for name, text in source.phrases.items():
        yield from _unknown("a built-in phrase", name, standard)
        if name in standard:
            yield from text_faults(text, standard[name].names, "phrases")

    for place in ("results", "reasons", "advice", "notices"):
        for line in getattr(source, place):
            # A notice takes no output, since a line whose output is unknown is left out.
            names = (*ALWAYS_KNOWN, *(() if place == "notices" else outputs), *(["citation"] if line.rule else ()))
            yield from text_faults(line.text, names, place)
            if line.rule is not None:
                yield from _unknown("a rule", line.rule, rule_ids)
            for name, value in line.when.items():
                yield from _unknown("an output that a reply may depend on", name, outputs)
                if name in outputs and outputs[name].values:
                    yield from _unknown(f"a value of {name}", str(value), outputs[name].values)
                elif name in outputs and (outputs[name].type == "BOOLEAN") != isinstance(value, bool):
                    yield name, "TEMPLATE_FORMAT", f"{name} is {outputs[name].type}, so it is never {value!r}"
