"""Requests with a long text in each place that takes one, and the runs that are likeliest to be slow there."""

import random

from schemas.jsonio import dumps
from tests.support.replies import HOUSEHOLD, question, snap

RUNS = {
    "marks out of order": lambda n: "a" + "\u0301" * (n // 4) + "\u0316" * (n // 4),
    "Tibetan vowels": lambda n: "\u0f73" * (n // 3),
    "half-width sound marks": lambda n: "\uff9e\u0334" * (n // 5),
    "short runs of marks": lambda n: ("a" + "\u0301" * 7 + "\u0316" * 8) * (n // 31),
    "ligatures": lambda n: "\ufdfa" * (n // 3),
}
UNITS = ("a", "1", " ", "\n", ".", "(", "(a", "[", "<a ", "a@", "1 ", "1,", "1.", "- ", "A. ", "$1", "字", "say ", "*")
UNITS += ("123-45-6789 ", "298 546 1421 ", "5550147 ")
RUNS |= {repr(unit): lambda n, unit=unit: "x" + unit * (n // (len(dumps(unit)) - 2)) + "x" for unit in UNITS}

_WORDS = (
    "my our rent income is was went up down this last month and we pay for heat the café niño 1300 benefit household"
)


def prose(size, seed=0):
    """About `size` bytes of sentences, with a few accents."""
    chance = random.Random(seed)
    sentences = (" ".join(chance.choices(_WORDS.split(), k=12)).capitalize() + "." for _ in range(size // 60 + 1))
    return " ".join(sentences)[:size]


def _turns(role, text, count=1):
    step = -(-len(text) // count)
    return [{"role": role, "content": text[at : at + step]} for at in range(0, len(text), step)]


def _names(text):
    return {f"{text[at : at + 70]}{at}": 1 for at in range(0, len(text), 70)}


def _amounts(text):
    """Sentences of a template, which come back in the reply, and so reach the guardrail, if they hold no new word."""
    return " ".join(f"Your monthly benefit is {at} {text[at : at + 800]}." for at in range(0, len(text), 800))


def _cut(text, count=1):
    return [{"segment_id": f"s-{n}", "content": turn["content"]} for n, turn in enumerate(_turns("", text, count))]


def _over_time(period={}, **change):  # noqa: B006
    changed = {"on": "2026-05-12", "facts": {"earned_income": 1600}} | change
    return snap() | {"period": {"from": "2026-03-10", "to": "2026-06-30"} | period, "changes": [changed]}


PLACES = {
    "a choice": lambda text: snap(region=text),
    "an amount": lambda text: snap(earned_income=text),
    "a yes or no": lambda text: snap(elderly_or_disabled=text),
    "a fact's name": lambda text: snap() | {"facts": HOUSEHOLD | {text: 1}},
    "a field's name": lambda text: snap() | {text: 1},
    **{name: lambda text, name=name: snap() | {name: text} for name in ("subject_id", "program", "event", "as_of")},
    **{name: lambda text, name=name: snap() | {name: text} for name in ("locale", "document", "amends")},
    **{f"period.{name}": lambda text, name=name: _over_time({name: text}) for name in ("from", "issue_day")},
    **{f"changes.{name}": lambda text, name=name: _over_time(**{name: text}) for name in ("on", "cause")},
    "a change's field": lambda text: _over_time(**{text: 1}),
    "a changed amount": lambda text: _over_time(facts={"earned_income": text}),
    "many changed facts": lambda text: _over_time(facts=_names(text)),
    "many facts": lambda text: snap() | {"facts": HOUSEHOLD | _names(text)},
    "many fields": lambda text: snap() | _names(text),
    "many claims": lambda text: snap() | {"claims": _names(text)},
    "a question": question,
    "a question with facts": lambda text: snap() | {"question": text},
    "an earlier question": lambda text: question("And my rent?", history=_turns("user", text)),
    "many turns": lambda text: question("And my rent?", history=_turns("user", text, len(text) // 200 + 1)),
    "the last reply": lambda text: question(
        "Go on", history=_turns("assistant", text), interrupted_segments=_cut("So.")
    ),
    "a cut-off segment": lambda text: question("Go on", interrupted_segments=_cut(text)),
    "cut-off amounts": lambda text: question("Go on", interrupted_segments=_cut(_amounts(text))),
    "many cut-off segments": lambda text: snap() | {"interrupted_segments": _cut(text, len(text) // 200 + 1)},
    "a question that interrupts": lambda text: snap() | {"question": text, "interrupted_segments": _cut("So.")},
}
