"""The console's sections, and which of them a person is shown."""

from typing import NamedTuple

from decisis.operations.access import Actor, Permission, may_anywhere


class Section(NamedTuple):
    path: str
    """The first part of its pages' addresses."""
    title: str
    purpose: str
    permission: Permission


SECTIONS = [
    Section("reviews", "Reviews", "Resolve the cases that wait for a person.", Permission.READ_RECORDS),
    Section("cases", "Cases", "See a case's timeline, report a change, or issue a notice.", Permission.READ_RECORDS),
    Section("apply", "New application", "Enter a household's facts, and see the decision.", Permission.REVIEW),
]


def sections(actor: Actor) -> list[Section]:
    return [section for section in SECTIONS if may_anywhere(actor, section.permission)]
