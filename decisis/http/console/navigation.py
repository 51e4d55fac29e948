"""The console's sections, and which of them a person is shown."""

from typing import NamedTuple

from decisis.operations.access import Actor, Permission, may_anywhere


class Section(NamedTuple):
    path: str
    """The first part of its pages' addresses."""
    title: str
    purpose: str
    permission: Permission


SECTIONS: list[Section] = []


def sections(actor: Actor) -> list[Section]:
    return [section for section in SECTIONS if may_anywhere(actor, section.permission)]
