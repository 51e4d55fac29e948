"""A whole payload or a patch, and the checks that the corrected request passes before it takes a letter's place."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from decisis.operations.access import Actor
from decisis.operations.approvals import proposals
from decisis.operations.dlq import letters
from decisis.operations.dlq.changes import changes, places_of, without_values
from decisis.operations.dlq.patch import Patch, Unfit
from decisis.operations.dlq.selection import Chosen, counted
from infra.clickhouse.store import Store
from infra.settings import Settings
from schemas.codes import ReasonCode
from schemas.edits import Edit
from schemas.envelope import Envelope, Origin
from schemas.framing import STAND_IN
from schemas.identity import hash_of
from schemas.jsonio import dumps_numbers
from schemas.names import clipped
from schemas.parsed import Identity
from schemas.proposal import Correcting, Patching
from stages.parse import parse


@dataclass(frozen=True)
class Correction:
    content: bytes | Patch
    """The whole request of one letter, or a patch for any number."""
    may_change_tenant: bool = False
    may_change_subject: bool = False
    """Only a patch needs it, since nobody has read each of its letters."""

    @property
    def patch(self) -> Patch | None:
        return self.content if isinstance(self.content, Patch) else None

    def is_in(self, last: Origin) -> bool:
        """A second time, a patch could add or remove a second item."""
        return self.patch is not None and any(edit.patch_hash == self.patch.hash for edit in last.edits)

    def made(self, last: Origin, actor: Actor, reason: str) -> tuple[Origin, dict[str, Any]]:
        """The next attempt, and what to record of it. Raises `Unfit`. `last` is the record that it replaces."""
        before = letters.request_in(last)
        value = self._value(before)
        corrected = replace(last, value=value, cut=False, framing=None, attempt=last.attempt + 1)
        old, new, after = parse(Envelope(last)).identity, self._identity(corrected), letters.request_in(corrected)
        assert old is not None and after is not None
        if last.framing and last.framing.fault and (place := next(places_of(STAND_IN, after), None)):
            raise Unfit(f"The value at {clipped(place)} could not be read. The correction must replace or remove it.")
        found = changes(before, after)
        self._check_whose(old, new, {each.path for each in found})
        patch_hash = self.patch.hash if self.patch else ""
        who = actor.name, datetime.now(UTC), reason
        edits = (*last.edits, Edit(corrected.attempt, *who, found, actor.identity, actor.approved_by, patch_hash))
        if old.tenant not in ("", new.tenant) or old.subject_id not in ("", new.subject_id):
            edits = tuple(map(without_values, edits))
        names = ("tenant", "request_id", "program", "subject_id")
        return replace(corrected, edits=edits), {
            "payload_hash": hash_of(value),
            "replaces_hash": hash_of(last.value or b""),
            "new_request_hash": new.request_hash,
            "new_trace_id": new.trace_id,
            "new_tenant": new.tenant,
            "changed": [name for name in names if getattr(old, name) != getattr(new, name)],
        } | ({"patch_hash": patch_hash} if patch_hash else {})

    def approved(self, actor: Actor, settings: Settings, chosen: Iterator[Chosen], reason: str) -> Iterator[Chosen]:
        """Stops for a second person if a letter's tenant wants one, or the tenant to which it would go."""
        if not proposals.applies("correct", actor, [None]):
            return chosen
        named = list(chosen)
        if isinstance(self.content, Patch):
            self._propose_patch(actor, settings, named, self.content, reason)
        else:
            for letter in named:
                self._propose_payload(actor, settings, letter, self.content, reason)
        return iter(named)

    def _value(self, before: dict[str, Any] | None) -> bytes:
        if not isinstance(self.content, Patch):
            return self.content
        if before is None:
            raise Unfit("It is not a whole, readable request, so it needs a correction of its own (--payload).")
        return dumps_numbers(self.content.applied(before))

    def _identity(self, corrected: Origin) -> Identity:
        # Read as if from intake, whatever the letter's channel: there a review is refused.
        parsed = parse(Envelope(replace(corrected, channel="intake")))
        if refusal := parsed.refusal:
            if refusal.reason_code is ReasonCode.REVIEW_NOT_ALLOWED:
                raise Unfit("A correction cannot carry a review. Resolve the case with `decisis review resolve`.")
            raise Unfit(f"The correction was not sent. {refusal.reason_code}: {refusal.message}")
        assert parsed.identity is not None
        return parsed.identity

    def _check_whose(self, old: Identity, new: Identity, paths: set[str]) -> None:
        if new.tenant != old.tenant and (old.tenant or self.patch) and not self.may_change_tenant:
            whose = f"the tenant {old.tenant!r}" if old.tenant else "no known tenant"
            raise Unfit(
                f"The letter is of {whose}, and the correction of {new.tenant!r}. "
                "If that is meant, add --allow-tenant-change."
            )
        # A damaged id reads as none. An amendment that names no subject has that of the decision which it amends.
        is_renamed = not new.subject_id and not paths.isdisjoint(("/subject_id", "/amends", ""))
        if self.patch and (new.subject_id != old.subject_id or is_renamed) and not self.may_change_subject:
            raise Unfit("The patch would change its subject_id. If that is meant, add --allow-subject-change.")

    def _propose_payload(self, actor: Actor, settings: Settings, letter: Chosen, payload: bytes, reason: str) -> None:
        new = parse(Envelope(Origin(letter.receipt, datetime.now(UTC), payload))).identity
        assert new is not None
        if not proposals.applies("correct", actor, {letter.tenant, new.tenant}):
            return
        for last in letters.latest(Store.writer(settings), [letter.receipt]).values():
            self.made(last.origin(letter.receipt), actor, reason)
        terms = Correcting(reason, letter.receipt, letter.last_attempt, payload, self.may_change_tenant)
        whose = letter.tenant if letter.tenant == new.tenant and not self.may_change_tenant else None
        summary = f"Correct and replay the dead letter {letter.receipt} ({letter.reason_code})"
        about = (letter.receipt, proposals.person(new.tenant, new.subject_id))
        proposals.require("correct", actor, settings, whose, terms, summary, about)

    def _propose_patch(self, actor: Actor, settings: Settings, named: list[Chosen], patch: Patch, reason: str) -> None:
        tenants = {None} if self.may_change_tenant else {letter.tenant or None for letter in named}
        if not (named and proposals.applies("correct", actor, tenants)):
            return
        proposals.check_count(len(named))
        standings = {letter.receipt: letter.standing for letter in named}
        terms = Patching(reason, standings, patch.text, self.may_change_tenant, self.may_change_subject)
        whose = next(iter(tenants)) if len(tenants) == 1 else None
        proposals.require("correct", actor, settings, whose, terms, f"Patch and replay {counted(named)}", standings)
