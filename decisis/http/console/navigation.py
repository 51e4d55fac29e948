"""The console's sections, and which of them a person is shown."""

from typing import NamedTuple

from decisis.operations.access import Actor, Permission, may, may_anywhere


class Section(NamedTuple):
    path: str
    """The first part of its pages' addresses."""
    title: str
    purpose: str
    permission: Permission
    or_permission: Permission | None = None
    is_of_all_tenants: bool = False


SECTIONS = [
    Section("reviews", "Reviews", "Resolve the cases that wait for a person.", Permission.READ_RECORDS),
    Section("cases", "Cases", "See a case's timeline, report a change, or issue a notice.", Permission.READ_RECORDS),
    Section("apply", "New application", "Enter a household's facts, and see the decision.", Permission.REVIEW),
    Section("decisions", "Decisions", "Find a decision, read its worksheet, and prove it.", Permission.READ_RECORDS),
    Section("reports", "Reports", "Answer an auditor's usual questions, and export them.", Permission.AUDIT),
    Section("pipeline", "Pipeline", "Watch each stage's rate, lag and failures.", Permission.READ_STATUS, None, True),
    Section(
        "dead-letters", "Dead letters", "See why requests were refused, and mend them.", Permission.READ_DEAD_LETTERS
    ),
    Section("rules", "Rules", "Read the rules, compare versions, and back-test one.", Permission.READ_RULES),
    Section("rollouts", "Rollouts", "Follow a new version, and promote it or roll it back.", Permission.READ_RULES),
    Section(
        "approvals",
        "Approvals",
        "Approve or reject a step that needs a second person.",
        Permission.CHANGE_RULES,
        Permission.HANDLE_DEAD_LETTERS,
    ),
]


def sections(actor: Actor) -> list[Section]:
    def is_open(section: Section) -> bool:
        allows = may if section.is_of_all_tenants else may_anywhere
        return any(allows(actor, each) for each in (section.permission, section.or_permission) if each)

    return list(filter(is_open, SECTIONS))
