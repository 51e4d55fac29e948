"""What a tenant may set. `docs/tenants.md` explains each setting.

These are plain dataclasses, so the defaults cost nothing at start-up. pydantic enforces the constraints when a file
is read.
"""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from schemas.dialogue import DialogueSettings
from schemas.parsed import LOCALE_PATTERN


class _Limit:
    """A constraint for pydantic. Importing those of `annotated_types` would add 10 ms to every start."""

    def __init__(self, key: str, value: int) -> None:
        self._constraint = {key: value}

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | self._constraint


Ge, Le, MinLen, MaxLen = (partial(_Limit, key) for key in ("ge", "le", "min_length", "max_length"))

Step = Literal["publish", "promote", "correct", "discard", "erase"]
Share = Annotated[float, Ge(0), Le(1)]
Words = Annotated[str, MinLen(1), MaxLen(2000)]
Delay = Annotated[int, Ge(0), Le(60_000)]
Wording = Annotated[str, MaxLen(2000)] | dict[str, Annotated[str, MaxLen(2000)]]
"""One text for every language, or one for each. A blank one is not set."""

Identifier = Literal["ssn", "card", "email", "phone"]
GuardrailAction = Literal["log", "mask", "replace", "block"]


@dataclass(frozen=True)
class KnowledgeSettings:
    top_k: Annotated[int, Ge(1), Le(20)] = 3
    threshold: Share = 0.25
    """How much of a question a passage must cover to be a hit."""
    min_hit_rate: Share = 0.7
    """The share of replies with a hit under which the tenant's alert fires."""
    cache_size: Annotated[int, Ge(0), Le(1_000_000)] = 4096
    synonyms: tuple[Annotated[tuple[Words, ...], MinLen(2)], ...] = ()
    """Groups of words or phrases that mean the same, beside the built-in ones."""
    embeddings: bool = False
    """Also search English passages by meaning, with MiniLM."""
    similarity: Share = 0.45
    """With `embeddings`: the cosine similarity that makes a hit."""


@dataclass(frozen=True)
class GuardrailRule:
    """Looks for one of `words`, a `pattern` or an `identifier`."""

    id: Annotated[str, MinLen(1), MaxLen(100)]
    action: GuardrailAction = "mask"
    words: tuple[Words, ...] = ()
    pattern: Words | None = None
    identifier: Identifier | None = None
    ignore_case: bool = True
    replacement: str | None = None
    allow: tuple[Words, ...] = ()
    """Phrases inside which this rule does not apply."""
    enabled: bool = True
    origin: str = "settings"
    """The table of the settings file that holds the rule. The reader sets it."""

    def __post_init__(self) -> None:
        if sum(map(bool, (self.words, self.pattern, self.identifier))) != 1:
            raise ValueError(f"rule {self.id} needs exactly one of `words`, `pattern` and `identifier`")
        if (self.action == "replace") != (self.replacement is not None):
            raise ValueError(f'rule {self.id}: `replacement` and `action = "replace"` go together')


@dataclass(frozen=True)
class GuardrailSettings:
    identifiers: tuple[Identifier, ...] = ("ssn", "card", "email", "phone")
    """The built-in masks that are on."""
    rules: tuple[GuardrailRule, ...] = ()
    allow: tuple[Words, ...] = ()
    """Phrases inside which no rule applies, such as the agency's own telephone number."""
    mask: Words = "***"
    blocked_reply: dict[str, Words] = field(
        default_factory=lambda: {
            "en": "We cannot show the full reply here. Please contact us, and a person will help you.",
            "es": "No podemos mostrar aquí la respuesta completa. Comuníquese con nosotros y una persona le ayudará.",
            "zh": "我们无法在此显示完整的回复。请联系我们，工作人员会为您提供帮助。",  # noqa: RUF001
        }
    )
    """By language."""


@dataclass(frozen=True)
class DelayBand:
    from_chars: Annotated[int, Ge(0)]
    delay_ms: Delay


@dataclass(frozen=True)
class SegmentSettings:
    strategy: Literal["simple", "semantic"] = "semantic"
    """`semantic` cuts at sentences and paragraphs; `simple` fills each segment up to `max_chars`."""
    min_chars: Annotated[int, Ge(1), Le(10_000)] = 30
    max_chars: Annotated[int, Ge(20), Le(100_000)] = 280
    humanize: bool = True
    """Without it, every delay is 0."""
    bands: Annotated[tuple[DelayBand, ...], MinLen(1)] = (DelayBand(0, 400), DelayBand(60, 900), DelayBand(160, 1500))
    min_delay_ms: Delay = 0
    max_delay_ms: Delay = 5000

    def __post_init__(self) -> None:
        starts = [band.from_chars for band in self.bands]
        if starts[:1] != [0] or starts != sorted(set(starts)):
            raise ValueError("`bands` must start with `from_chars = 0`, and rise")
        if self.min_chars > self.max_chars:
            raise ValueError("`min_chars` is above `max_chars`")
        if self.min_delay_ms > self.max_delay_ms:
            raise ValueError("`min_delay_ms` is above `max_delay_ms`")


@dataclass(frozen=True)
class Letterhead:
    """The agency's part of a notice."""

    agency: Wording = ""
    office: Wording = ""
    address: Wording = ""
    phone: Wording = ""
    """It must be toll-free, or take collect calls."""
    contact: Wording = ""
    """The person or unit to ask for."""
    hearing_address: Wording = ""
    hearing_phone: Wording = ""
    legal_help: Wording = ""
    """Where free legal help can be had, or `none`."""
    texts: dict[str, Wording] = field(default_factory=dict)
    """What one program's notices need of the agency, by the names that its pack gives."""
    fonts: tuple[str, ...] = ()
    """Folders of fonts, for characters that the built-in font lacks."""


@dataclass(frozen=True)
class TenantSettings:
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}  # the sections inherit it

    knowledge: KnowledgeSettings = field(default_factory=KnowledgeSettings)
    guardrail: GuardrailSettings = field(default_factory=GuardrailSettings)
    segments: SegmentSettings = field(default_factory=SegmentSettings)
    dialogue: DialogueSettings = field(default_factory=DialogueSettings)
    letterhead: Letterhead = field(default_factory=Letterhead)
    programs: tuple[Words, ...] | None = None
    """Those that may decide for it or answer it. `stages.common.programs` says what holds without the list."""
    timezone: str | None = None
    """For the dates of documents that belong to no program."""
    locale: str = "en"
    """That of a reply, if the request states none and the user's words show none."""
    retention_days: Annotated[int, Ge(0), Le(36_500)] = 0
    """`decisis expire` erases records that are older. 0 keeps them for ever."""
    second_person: tuple[Step, ...] = ()
    """The steps that someone else must approve."""

    def __post_init__(self) -> None:
        try:
            if self.timezone is not None:
                ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError("`timezone` must name a time zone, such as America/New_York") from None
        if not re.fullmatch(LOCALE_PATTERN, self.locale):
            raise ValueError("`locale` must be a language tag, such as en, es or zh-TW")

    def allows(self, program: str | None) -> bool:
        return program is None or self.programs is None or program in self.programs
