"""Fills a passage's figures in from the live rules, for the day and the household of a question."""

from datetime import date

from msgspec.structs import replace

from rules.program import Program
from rules.replies import passage_figures
from rules.replies.templates import figures, phrases
from schemas.knowledge import Passage
from stages.common.knowledge.phrasing import asks_of_another_year, household_size
from stages.common.knowledge.terms import plain

USUAL_SIZES = range(1, 7)
"""Those that are listed for a question that gives none."""


def filled(passage: Passage, program: Program, question: str, day: date) -> Passage | None:
    """`None` if the rules do not give every figure. Past their last day, the passage as one that has ended."""
    if asks_of_another_year(plain(question), day.year):
        return None
    if (last_day := program.structure.last_day) and day > date.fromisoformat(last_day):
        return replace(passage, end=date.fromisoformat(last_day))
    words, size = phrases(passage.language), household_size(plain(question), passage.language)
    sizes = [None] if "{size}" not in passage.text else [size] if size else [*USUAL_SIZES]
    values = {"size": figures.listing([*map(str, sizes)], words), "date": figures.day(day.isoformat(), words)}
    is_provisional = False
    for name in passage.figures:
        found = [passage_figures.worked_out(program, name, each, day) for each in sizes]
        known = [figure for figure in found if figure is not None]
        if len(known) < len(found):
            return None
        values[name] = figures.listing([figure.text for figure in known], words)
        is_provisional |= any(figure.is_provisional for figure in known)
    text = passage_figures.PLACEHOLDER.sub(lambda name: values.get(name[1], name[0]), passage.text)
    return replace(passage, text=f"{text}\n\n{words['provisional_figures'].head}" if is_provisional else text)
