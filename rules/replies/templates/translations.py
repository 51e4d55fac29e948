"""Which language a pack answers in, and what each of its translations lacks."""

from collections.abc import Iterator

from rules.program import Files, Finding
from rules.replies.templates.reading import BUILT_IN, LINES, Source, built_in, chosen, languages, layers, merged
from rules.replies.templates.vocabulary import OF_DECISIONS
from schemas.structure import Structure

_TABLES = ("verdicts", "denials", "warnings", "comparisons", "questions", "labels", "phrases")


def language_for(files: Files, structure: Structure, asked: str) -> str:
    """A pack that lacks the language answers in one that it has, so that its required notices are still given."""
    offered = [*languages(files, structure).values()]
    if not offered:
        return asked if asked in BUILT_IN else "en"
    codes = dict.fromkeys(code for codes in offered for code in codes)
    return chosen(asked, [code for code in codes if _speaks(files, structure, code)] or offered[-1])


def _speaks(files: Files, structure: Structure, language: str) -> bool:
    """The last file that is used must be in it. Over an import that lacks it, that file must have verdicts."""
    *imported, own = layers(files, structure, language)
    return own.language == language and (
        bool(own.source.verdicts) or all(each.language == language for each in imported)
    )


def stand_in(files: Files, structure: Structure, language: str) -> str | None:
    """The language of any words that a reply would use for want of a translation."""
    found = layers(files, structure, language)
    translated = set(_entries(merged(layer.source for layer in found if layer.language == language)))
    for layer in found:
        has_unnamed = any(not line.id for place in LINES for line in getattr(layer.source, place))
        if layer.language != language and (has_unnamed or not translated.issuperset(_entries(layer.source))):
            return layer.language
    return None if language in BUILT_IN or translated.issuperset(_built_in_entries()) else "en"


def lacking(files: Files, structure: Structure) -> list[Finding]:
    """A warning for each table in which one of the pack's own languages lacks what another has."""
    own = languages(files, structure).get("", [])
    model = language_for(files, structure, "en") if own else ""
    findings = []
    for language in own:
        found = (layer.source for layer in layers(files, structure, language) if layer.language == language)
        translated = set(_entries(merged(found)))
        wanted = [*_entries(merged(layer.source for layer in layers(files, structure, model)))] * (language != model)
        tables: dict[str, dict[str, None]] = {}
        for table, name in (*wanted, *(() if language in BUILT_IN else _built_in_entries())):
            if (table, name) not in translated:
                tables.setdefault(table, {})[name] = None
        findings += [
            Finding(f"replies/{language}.toml", 1, "TRANSLATION_INCOMPLETE", f"{table} lacks {', '.join(names)}")
            for table, names in tables.items()
        ]
    return findings


def _entries(source: Source) -> Iterator[tuple[str, str]]:
    """All that has words, by table and name. A line with no id is known by its place among those."""
    if source.title:
        yield "the file", "title"
    for table in _TABLES:
        yield from ((table, str(name)) for name, text in getattr(source, table).items() if text)
    yield from ((f"values.{name}", value) for name, values in source.values.items() for value in values)
    for place in LINES:
        lines = getattr(source, place)
        yield from ((place, line.id) for line in lines if line.id and line.text)
        yield from ((place, f"line {number + 1}") for number in range(sum(not line.id for line in lines)))


def _built_in_entries() -> list[tuple[str, str]]:
    return [(table, name) for table, name in _entries(built_in("en")) if table != "phrases" or name in OF_DECISIONS]
