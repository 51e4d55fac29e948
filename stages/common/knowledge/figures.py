"""Fills a passage's figures in from the live rules, for the day, the state and the household of a question."""

import re
from datetime import date

from msgspec.structs import replace

from rules.program import Program
from rules.replies import passage_figures
from rules.replies.templates import figures, phrases
from schemas.knowledge import Passage
from stages.common.knowledge.phrasing import asks_of_another_year, household_size
from stages.common.knowledge.terms import analyser, plain

USUAL_SIZES = range(1, 7)
"""Those that are listed for a question that gives none."""


def filled(passage: Passage, program: Program, question: str, day: date) -> Passage | None:
    """`None` if the rules lack a figure, but for that of a list's item. Past their last day, an ended passage."""
    if asks_of_another_year(plain(question), day.year):
        return None
    if (last_day := program.structure.last_day) and day > date.fromisoformat(last_day):
        return replace(passage, end=date.fromisoformat(last_day))
    states = analyser(passage.language).states(question) if passage.state_text else {}
    if len(states) > 1:
        return None
    code, text = next(iter(states), None), passage.state_text if states else passage.text
    words, size = phrases(passage.language), household_size(plain(question), passage.language)
    sizes = [None] if "{size}" not in text else [size] if size else [*USUAL_SIZES]
    values = {"size": figures.listing([*map(str, sizes)], words), "date": figures.day(day.isoformat(), words)}
    values["state"] = "".join(states.values())
    is_provisional, named = False, [name for name in passage.figures if f"{{{name}}}" in text]
    for name in named:
        found = [passage_figures.worked_out(program, name, each, code, day) for each in sizes]
        known = [figure for figure in found if figure is not None]
        if len(known) == len(found):
            values[name] = figures.listing([figure.text for figure in known], words)
            is_provisional |= any(figure.is_provisional for figure in known)
        else:
            text = re.sub(rf"(?m)^-.*\{{{name}\}}.*\n?", "", text)
    left = [name for name in named if f"{{{name}}}" in text]
    if (named and not left) or any(name not in values for name in left):
        return None
    text = passage_figures.PLACEHOLDER.sub(lambda name: values.get(name[1], name[0]), text)
    return replace(passage, text=f"{text}\n\n{words['provisional_figures'].head}" if is_provisional else text)
