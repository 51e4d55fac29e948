"""What a press of a form's button comes to. Only what has just been previewed, unchanged, is ever recorded."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from decisis.http.console.forms.form import Form, Pointer
from decisis.http.console.frame import Visit
from schemas.errors import Refused, Unsettled
from schemas.evaluation import Evaluation
from schemas.jsonio import dumps_numbers
from schemas.outside import Need


def sent(visit: Visit) -> list[tuple[str, str]] | None:
    """`None` if the form is shown for the first time."""
    return visit.form.multi_items() if "nonce" in visit.form else None


@dataclass
class Attempt:
    visit: Visit
    facts: Form
    others: Sequence[Form] = ()
    faults: list[Pointer] = field(default_factory=list)
    """Besides those of the forms' controls."""
    foreseen: Evaluation | Need | None = None
    missing: list[Pointer] = field(default_factory=list)
    seal: str = ""
    """Stands for all that was previewed, and tells nothing of it. It also makes the request's id."""
    was_edited: bool = False
    """The user asked to record something other than what they had previewed."""

    def __post_init__(self) -> None:
        self.nonce = self.visit.form.get("nonce") or secrets.token_hex(16)

    @property
    def errors(self) -> list[Pointer]:
        return [*(error for form in self.others for error in form.errors), *self.facts.errors, *self.faults]

    @property
    def status(self) -> int:
        return 400 if self.errors else 200

    def is_ready(self) -> bool:
        """Whether a result was asked for, and every control can be read."""
        if sent(self.visit) is None or self.facts.edit():
            return False
        for form in (*self.others, self.facts):
            form.check()
        return not self.errors

    def run(self, content: Any, foresee: Callable[[], Evaluation | Need], record: Callable[[], str]) -> str | None:
        """The `trace_id` of the decision, if one was recorded."""
        self.seal = sha256(dumps_numbers([self.nonce, content])).hexdigest()[:16]
        try:
            if self.visit.form.get("record") == self.seal:
                return record()
            self.was_edited, self.foreseen = "record" in self.visit.form, foresee()
        except Unsettled as unsettled:
            self.missing = self.facts.ask_for(unsettled.missing)
        except Refused as refused:
            if not any(form.blame(refused) for form in (self.facts, *self.others)):
                self.faults.append(Pointer("", "", refused.message))
        if isinstance(self.foreseen, Evaluation):
            self.missing = self.facts.ask_for(self.foreseen.missing)
        return None
