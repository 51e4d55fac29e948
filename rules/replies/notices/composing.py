"""Fills a pack's templates with one decision. A notice that would lack anything is refused, with all that it lacks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from rules.program import Program
from rules.replies.notices import reading
from rules.replies.notices.circumstances import Circumstances, DecideDay, Months
from rules.replies.notices.names import PLACEHOLDER, Names
from rules.replies.notices.reading import FRAME, Line, Part, Templates
from rules.replies.templates.reading import Template, chosen, layers, merged
from rules.replies.templates.vocabulary import Vocabulary
from schemas.errors import UsageError
from schemas.notices import Block, Entry, NoticeRefused, Section, WrittenNotice
from schemas.parsed import Identity
from schemas.tenant import Letterhead
from schemas.trace import Trace

Screen = Callable[[str, str, bool], str]
"""The guardrail. It takes a text, the name of its template, and whether it may hold the caller's own text."""

_BUDGET_COLUMNS = 3
_WORDED = (".label", ".month", ".months")
"""These start with a small letter. An id keeps its case, since p2 and P2 may be two people."""
_NO_FIGURE = "-"
_BLOCKS: dict[str, Any] = {"text": "text", "key": "key", "item": "list", "row": "table", "total": "table"}


class About(NamedTuple):
    """One decision, and what its notices need of the world."""

    who: Identity
    trace: Trace
    screen: Screen
    decide_day: DecideDay


class NoticeBook:
    """One rule set's notices."""

    def __init__(self, program: Program) -> None:
        """Raises `NoticeRefused` if it has none."""
        self._program, self._structure = program, program.structure.with_over_time()
        self._templates = reading.read(program.files, reading.paths_of(program.files, program.structure))
        self._vocabularies: dict[str, Vocabulary] = {}
        self.languages = self._templates.languages
        if not self._templates.kinds:
            raise NoticeRefused(
                f"The rule set that decided, {program.ref['name']} {program.ref['version']}, has no notice templates "
                "(notices/*.toml). Use a version that has them, and decide the case again with `supersedes`."
            )

    def write(
        self, about: About, letterhead: Letterhead, language: str, kind: str | None, person: str | None
    ) -> list[WrittenNotice]:
        """The notices that are due, or only those of a kind or a person. Raises `NoticeRefused`."""
        who, trace, screen, decide_day = about
        language = chosen(language, self.languages)
        words = self._words(language)
        known = Circumstances(self._structure, trace, words, decide_day)
        own = {
            "case": known.values | {"request_id": who.request_id, "subject_id": who.subject_id or None},
            "office": _office(letterhead, language),
            "metadata": {name: text for name, text in trace.metadata.items() if text.strip()},
        }
        names = Names(self._structure, words, language, self._templates.phrases, own, known.decided)
        due = [
            (name, its.own.get("person", ""), its)
            for name, template in self._templates.kinds.items()
            for its in (names.each(template.each) if template.each else [names])
            if its.holds(template)
        ]
        if not due:
            what = "an amendment" if known.values["amendment"] else "a decision"
            how = "that a reviewer denied" if known.values["reviewer_denied"] else f"that is {known.values['outcome']}"
            raise NoticeRefused(f"{self._program.ref['name']} has no notice for {what} {how}.")
        writer = _Writer(self._templates, known, language, screen)
        notices = [
            writer.notice(name, its) for name, whose, its in due if kind in (None, name) and person in (None, whose)
        ]
        if not notices:
            listed = ", ".join(f"{name} for {whose}" if whose else name for name, whose, _ in due)
            raise UsageError(f"The decision has no such notice. It has: {listed}.")
        if writer.lacking:
            raise NoticeRefused(_refusal([*writer.lacking], known.has_period))
        return notices

    def _words(self, language: str) -> Vocabulary:
        if language not in self._vocabularies:
            files, structure = self._program.files, self._program.structure
            source = merged(layer.source for layer in layers(files, structure, language))
            self._vocabularies[language] = Vocabulary(structure, language, source)
        return self._vocabularies[language]


def _office(letterhead: Letterhead, language: str) -> dict[str, Any]:
    """What is set, in the language or else in English."""

    def worded(table: Mapping[str, Any]) -> dict[str, Any]:
        texts = {
            name: (given.get(language) or given.get("en", "") if isinstance(given, dict) else given).strip()
            for name, given in table.items()
        }
        return {name: text for name, text in texts.items() if text}

    given = {name: value for name, value in asdict(letterhead).items() if name not in ("texts", "fonts")}
    return worded(given) | {"texts": worded(letterhead.texts)}


class _Writer:
    def __init__(self, templates: Templates, known: Circumstances, language: str, screen: Screen) -> None:
        self._templates, self._known, self._language, self._screen = templates, known, language, screen
        self.lacking: dict[str, None] = {}

    def notice(self, name: str, names: Names) -> WrittenNotice:
        kind, date = self._templates.kinds[name], self._known.values["date"]
        frame = {
            place: [line for entry in self._entries(place, names) for line in entry.cells[0].split("\n")]
            for place in FRAME
        }
        sections = [self._section(section, self._templates.sections[section], names) for section in kind.sections]
        return WrittenNotice(
            kind=name,
            person=names.own.get("person", ""),
            language=self._language,
            date=date.isoformat(),
            title=self._fill(kind.text(self._language), name, names),
            frame=frame,
            sections=[section for section in sections if section.blocks],
        )

    def _section(self, name: str, part: Part, names: Names) -> Section:
        days = [day for end in part.months or () if (day := names.day(end))]
        months = Months(*days) if len(days) == 2 else None
        if months:
            names = replace(names, own={**names.own, "case": names.own["case"] | self._known.within(months)})
        if not names.holds(part):
            return Section(name, "", [])
        if part.months and not months:
            self.lacking |= {end: None for end in part.months if not names.day(end)}
            return Section(name, "", [])
        blocks: list[Block] = []
        for (kind, _), run in groupby(self._entries(name, names), _block_of):
            entries = [*run]
            blocks += [Block(kind, [entry]) for entry in entries] if kind == "text" else [Block(kind, entries)]
        lines = self._templates.lines_of(name)
        if rows := {key: line for key, line in lines.items() if line.amount}:
            above = {*takewhile(lambda key: key not in rows, lines)}
            place = sum(block.entries[0].line in above for block in blocks)
            columns = self._columns(part, months, [*rows.values()][-1].amount, names)
            tables = [*self._budget(name, rows, columns, names)]
            blocks = [*blocks[:place], *tables, *blocks[place:]] if tables else []
        return Section(name, self._fill(part.text(self._language), name, names) if blocks else "", blocks)

    def _entries(self, section: str, names: Names) -> list[Entry]:
        lines = {name: line for name, line in self._templates.lines_of(section).items() if not line.amount}
        said = {name: [*self._said(name, line, names)] for name, line in lines.items()}
        has_item = any(said[name] and line.style == "item" and not line.fallback for name, line in lines.items())
        fallbacks = [said[name] for name, line in lines.items() if line.fallback]
        if fallbacks and not (has_item or any(fallbacks)):
            self.lacking[f"an item of the section {section}"] = None
        return [entry for name, line in lines.items() if not (line.fallback and has_item) for entry in said[name]]

    def _said(self, name: str, line: Line, names: Names) -> Iterator[Entry]:
        standing = [its for its in (names.each(line.each) if line.each else [names]) if its.holds(line)]
        text = line.text(self._language)
        if not line.cells:
            texts = dict.fromkeys(self._fill(text, name, its, line.optional) for its in standing)
            yield from (Entry(name, line.style, [each]) for each in texts if each)
        elif standing:
            yield Entry(name, "row", [self._fill(heading, name, names) for heading in text.split("|")])
            yield from (Entry(name, "row", [self._fill(cell, name, its) for cell in line.cells]) for its in standing)

    def _columns(self, part: Part, months: Months | None, total: str, names: Names) -> list[tuple[str, Names]]:
        shown = self._known.budgets(months)
        columns = [(_capital(names.plain(its)), replace(names, decided=decided)) for its, decided in shown]
        if part.before and months and columns:
            candidates = (replace(names, decided=decided) for decided in self._known.earlier(months.first))
            if before := next((each for each in candidates if each.amount(total) == names.amount(part.before)), None):
                columns.insert(0, (names.phrase("before"), before))
        return columns

    def _budget(
        self, section: str, rows: Mapping[str, Line], columns: list[tuple[str, Names]], names: Names
    ) -> Iterator[Block]:
        for start in range(0, len(columns), _BUDGET_COLUMNS):
            some = columns[start : start + _BUDGET_COLUMNS]
            headings = [names.phrase("budget_item"), *(heading for heading, _ in some)]
            entries = [Entry(section, "row", [self._screen(heading, section, False) for heading in headings])]
            for name, line in rows.items():
                if any(figures := [self._figure(line, column) for _, column in some]):
                    cells = [self._screen(each or _NO_FIGURE, name, False) for each in figures]
                    label = self._fill(line.text(self._language), name, names)
                    entries.append(Entry(name, "total" if line.style == "total" else "row", [label, *cells]))
            if len(entries) > 1:
                yield Block("table", entries)

    def _figure(self, line: Line, names: Names) -> str | None:
        """A denial may have stopped short of some figures. An award must show them all."""
        if not names.holds(line):
            return None
        figure = names.amount(line.amount)
        if figure is None and not line.optional and names.decided.evaluation.outcome == "eligible":
            self.lacking[line.amount] = None
        return figure

    def _fill(self, text: str, place: str, names: Names, optional: bool = False) -> str:
        """Empty if a value is unknown. An address keeps its lines in the frame, and runs on within a sentence."""
        template = Template(text)
        words = {placeholder: word for placeholder in template.names if (word := names.word(placeholder)) is not None}
        if unknown := [PLACEHOLDER.fullmatch(each) for each in template.names if each not in words]:
            self.lacking |= {each["name"]: None for each in unknown if each and not optional}
            return ""
        joint = "\n" if place.partition(".")[0] in FRAME else ", "
        filled = joint.join(_lines(template.fill(words)))
        if not template.head and template.names and template.names[0].endswith(_WORDED):
            filled = _capital(filled)
        return self._screen(filled, place, any(map(names.is_applicants, words)))


def _block_of(entry: Entry) -> tuple[Any, str]:
    kind = _BLOCKS[entry.style]
    return kind, entry.line if kind == "table" else ""


def _lines(text: str) -> list[str]:
    """With no character that could move a cursor or turn the text round."""
    printable = ("".join(filter(str.isprintable, " ".join(line.split()))) for line in text.splitlines())
    return [*filter(None, printable)]


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _refusal(lacking: list[str], has_period: bool) -> str:
    settings = [name.replace("office.", "letterhead.", 1) for name in lacking if name.startswith("office.")]
    metadata = [name for name in lacking if name.startswith("metadata.")]
    rest = [name for name in lacking if not name.startswith(("office.", "metadata."))]
    causes = []
    if settings:
        causes.append(
            f"The notice would lack {', '.join(settings)}. Set each in the file that DECISIS_TENANTS_FILE names, under "
            "[defaults.letterhead] or [tenants.NAME.letterhead]. docs/notices.md has an example."
        )
    if metadata:
        causes.append(f"The notice would lack {', '.join(metadata)}. Give each in the request.")
    if rest:
        causes.append(f"The notice would lack {', '.join(rest)}, which this decision does not give.")
        if not has_period:
            causes.append('Decide the case with a `period`, such as {"from": "2026-03-10", "to": "2027-02-28"}.')
    return " ".join(causes)
