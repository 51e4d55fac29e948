"""Reporting a change. Its day is asked first, so that the form starts from the facts of that day."""

from typing import get_args

from fastapi import APIRouter, Response

from decisis.http.console.forms.attempt import Attempt, sent
from decisis.http.console.forms.entering import asked_of_people, enter
from decisis.http.console.forms.form import Form, Pointer
from decisis.http.console.frame import Visit, redirect
from decisis.operations.cases import casework
from rules.values.scalars import to_date
from schemas.over_time import Cause
from schemas.structure import Condition

router = APIRouter()

_ON = Condition("on", "DATE", description="The first day on which the new facts were true")
_ABOUT = (
    Condition("reported", "DATE", description="The day on which the agency learned of it"),
    Condition(
        "cause",
        "ENUM",
        description="Change, if it was reported as it should be. An error or a violation may lead to a claim",
        values=get_args(Cause),
    ),
    Condition("as_of", "DATE", description="The day on which you act and mail the notice. If blank: today"),
)
_LABELS = {"on": "Day of the change", "reported": "Day reported", "as_of": "Decision date"}


@router.api_route("/cases/{trace_id}/change", methods=["GET", "POST"])
def change(visit: Visit, trace_id: str) -> Response:
    opened = casework.open_decision(visit.actor, visit.settings, visit.ports, trace_id)
    record, successor = opened.record, opened.successor
    live = casework.programs(visit.actor, visit.ports, record.tenant).get(record.program, opened.program)
    if successor and (sent(visit) is None or successor.request_id == f"web-{visit.form.get('record')}"):
        return redirect("cases", successor.trace_id)
    opened.facts_on("")  # refuses a decision that cannot be amended
    when = Form("when", [_ON], visit.form.multi_items(), labels=_LABELS, required={"on"})
    if not visit.form or not when.check():
        return visit.page("cases/change_day.html", 400 if visit.form else 200, opened=opened, when=when)

    on = to_date(when.values()["on"]).isoformat()
    known, later = opened.facts_on(on)
    structure = live.structure.with_over_time()
    about = Form("about", _ABOUT, sent(visit), {"cause": "change"}, labels=_LABELS, required={"reported", "cause"})
    attempt = Attempt(visit, Form("facts", asked_of_people(structure.conditions), sent(visit), known), [about])
    changed = {}
    if attempt.is_ready():
        said, changed = about.values(), attempt.facts.changes()
        request = {"tenant": record.tenant, "program": record.program, "amends": trace_id}
        request |= {name: v for name, v in (("subject_id", record.subject_id), ("as_of", said.pop("as_of", ""))) if v}
        if successor:
            overtaken = (
                "Someone has changed this case meanwhile. Go back to it, and report this on its latest decision."
            )
            attempt.faults.append(Pointer("", "", overtaken))
        elif not changed:
            attempt.faults.append(
                Pointer("", "", "No fact differs from what the case holds. Alter those that changed.")
            )
        elif decision := enter(attempt, {**request, "changes": [{"on": on, **said, "facts": changed}]}):
            return redirect("cases", decision, done="changed")
    values = {"on": on, "changed": changed, "later": later, "structure": structure}
    return visit.page("cases/change.html", attempt.status, attempt=attempt, about=about, opened=opened, **values)
