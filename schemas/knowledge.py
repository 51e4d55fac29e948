"""Passages of the knowledge base, and questions put to it."""

from datetime import date

from msgspec import Struct


class Passage(Struct, frozen=True, omit_defaults=True):
    id: str
    title: str
    text: str
    citation: str = ""
    language: str = "en"
    tenant: str | None = None
    """`None` is every tenant."""
    program: str | None = None
    rule_ids: tuple[str, ...] = ()
    """The rules that it explains."""
    effective: date | None = None
    end: date | None = None


class Query(Struct, frozen=True):
    text: str
    tenant: str
    language: str
    on: date
    program: str | None = None
    rule_ids: tuple[str, ...] = ()
    """For a decision, the deciding rules, the weightiest first. Passages that explain them come first."""
    ruleset_hash: str | None = None
    """For a decision, the pinned rule set, whose passages are searched in place of the live one's."""


class Hit(Struct, frozen=True):
    passage: Passage
    score: float
