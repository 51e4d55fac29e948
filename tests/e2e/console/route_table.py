"""Who may use each route. The roles are written out, so that a change to `PERMISSIONS` must be made here too.

Every sample is about the tenant `north`, and `{names}` are filled in with its records. `admin` may use every route.
"""

from dataclasses import dataclass
from enum import Enum, auto
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from tests.support import grant
from tests.support.pipeline import application


class Scope(Enum):
    OWN = auto()
    """Another tenant's staff are refused."""
    LIST = auto()
    """Another tenant's staff are answered, and see none of what `north`'s see."""
    SHARED = auto()
    """It is about no tenant."""
    ALL = auto()
    """It takes the role for all tenants."""
    PUBLIC = auto()


@dataclass(frozen=True)
class Row:
    line: str
    roles: str
    scope: Scope
    body: Any = None
    """A form's fields under /console/, and JSON elsewhere."""
    also: int | None = None
    """What someone who may use it can get besides a success, as when another was first."""
    named: str = ""
    """The record or the word that stands for `{trace_id}`, `{job_id}` or `{name}`."""


def _zipped_pack():
    with ZipFile(archive := BytesIO(), "w") as zipped:
        zipped.writestr("rules.xml", grant.source())
    return archive.getvalue()


OWN, LIST, SHARED, ALL, PUBLIC = Scope
READERS, DECIDERS, LETTERS = "auditor reviewer", "reviewer key", "auditor operator"
STAFF, SECOND = "auditor reviewer operator author", "operator author"
ANYONE = f"{STAFF} none"
NORTH = {"tenant": "north"}
CALL = {"tool": "t", "program": "snap-ny", "subject_id": "s", "call_id": "c"}
TURN = {"session_id": "s", "user_message": "Hello", "history": []}
RULING = {"verdict": "deny", "note": "No stub."}
PERSON = {"subject_id": "someone", "reason": "Order 1."} | NORTH
ONE_LETTER = {"receipts": ["{receipt}"], "dry_run": True}

TABLE = [
    Row("GET /live", "", PUBLIC),
    Row("GET /ready", "", PUBLIC),
    Row("GET /openapi.json", "", PUBLIC),
    Row("GET /docs", "", PUBLIC),
    Row("GET /docs/{name}", "", PUBLIC, named="swagger-ui.css"),
    Row("GET /v1/me", f"{ANYONE} key", SHARED),
    # What an upstream system uses
    Row("POST /v1/decisions", DECIDERS, OWN, application("table", **NORTH)),
    Row("GET /v1/decisions/{trace_id}", f"{READERS} key", OWN),
    Row("POST /mid/dialogue/respond", DECIDERS, SHARED, TURN),
    Row("GET /v1/tools", DECIDERS, SHARED),
    Row("POST /v1/tool-calls", DECIDERS, SHARED, CALL),
    Row("POST /v1/tool-calls/{trace_id}", DECIDERS, SHARED, {"status": "done"}, also=404),
    Row("GET /v1/decisions?request_id={request_id}", f"{READERS} key", LIST),
    # Records
    Row("GET /v1/decisions", READERS, LIST),
    Row("GET /v1/decisions?subject_id={subject_id}", READERS, LIST),
    Row("GET /v1/decisions?tenant=north", READERS, OWN),
    Row("GET /v1/decisions/{trace_id}/what-if?fact=assets", READERS, OWN, named="partial", also=400),
    Row("GET /v1/decisions/{trace_id}/difference/{other_trace_id}", READERS, OWN),
    Row("GET /v1/decisions/{trace_id}/proof", "auditor", OWN),
    Row("POST /v1/decisions/{trace_id}/notices", "reviewer", OWN, {"format": "txt"}),
    Row("GET /v1/cases?subject_id={subject_id}&tenant=north", READERS, OWN),
    Row("GET /v1/notices?subject_id={subject_id}&tenant=north", READERS, OWN),
    Row("GET /v1/reviews", READERS, LIST),
    Row("GET /v1/reviews/{trace_id}", READERS, OWN, named="waiting"),
    Row("POST /v1/reviews/{trace_id}/preview", "reviewer", OWN, RULING, named="waiting"),
    Row("POST /v1/reviews/{trace_id}/resolution", "reviewer", OWN, RULING, named="resolving", also=409),
    Row("POST /v1/erasures", "", OWN, PERSON | {"dry_run": True}),
    Row("GET /v1/holds", "", LIST),
    Row("POST /v1/holds", "", OWN, PERSON | {"subject_id": "held"}),
    Row("POST /v1/holds/{hold_id}/release", "", OWN, {"reason": "Over."}),
    # Running it
    Row("GET /v1/status", "operator", ALL),
    Row("GET /v1/dead-letters", LETTERS, LIST),
    Row("GET /v1/dead-letter-groups?tenant=north", LETTERS, OWN),
    Row("GET /v1/dead-letters/{receipt}", LETTERS, OWN),
    Row("POST /v1/dead-letters/replay", "operator", OWN, ONE_LETTER | NORTH),
    Row("POST /v1/dead-letters/patch", "operator", OWN, ONE_LETTER | NORTH | {"patch": {"a": 1}, "dry_run": True}),
    Row("POST /v1/dead-letters/discard", "operator", OWN, ONE_LETTER | NORTH | {"reason": "A test."}),
    Row(
        "POST /v1/dead-letters/{receipt}/correction",
        "operator",
        OWN,
        {"payload": application("fix", **NORTH), "dry_run": True},
    ),
    Row("GET /v1/approvals", SECOND, SHARED),
    Row("GET /v1/approvals/{proposal_id}", "operator", OWN),
    Row("POST /v1/approvals/{proposal_id}/approve", "operator", OWN, also=409),
    Row("POST /v1/approvals/{proposal_id}/reject", "operator", OWN, {}, also=409),
    # Rules
    Row("GET /v1/programs?tenant=north", f"{STAFF} key", OWN),
    Row("GET /v1/programs/{program}/schema?tenant=north", f"{STAFF} key", OWN),
    Row("GET /v1/programs/{program}/example?tenant=north", f"{STAFF} key", OWN),
    Row("GET /v1/rulesets", STAFF, SHARED),
    Row("GET /v1/rulesets/{ruleset_hash}", STAFF, SHARED),
    Row("POST /v1/rulesets?dry_run=true", "author", ALL, _zipped_pack()),
    Row("GET /v1/rollouts", STAFF, LIST),
    Row("POST /v1/rollouts", "author", OWN, {"program": "{program}"} | NORTH, also=409),
    Row("GET /v1/rollouts/{rollout_id}", STAFF, OWN),
    Row("GET /v1/rollouts/{rollout_id}/comparisons", STAFF, OWN),
    Row("POST /v1/rollouts/{rollout_id}/promotion", "author", OWN, {"percent": "5"}, also=400),
    Row("POST /v1/rollouts/{rollout_id}/rollback", SECOND, OWN, {}, also=409),
    # The console
    Row("GET /console", "", PUBLIC),
    Row("GET /console/static/{name}", "", PUBLIC, named="console.css"),
    Row("GET /console/login", "", PUBLIC, also=401),
    Row("GET /console/callback", "", PUBLIC, also=401),
    Row("GET /console/link", "", PUBLIC, also=401),
    Row("GET /console/signed-out", "", PUBLIC),
    Row("POST /console/logout", ANYONE, SHARED),
    Row("GET /console/", ANYONE, SHARED),
    Row("GET /console/reviews", READERS, LIST),
    Row("GET /console/reviews/{trace_id}", READERS, OWN, named="waiting"),
    Row("POST /console/reviews/{trace_id}", "reviewer", OWN, RULING | {"nonce": "n"}, named="waiting", also=400),
    Row("GET /console/cases", READERS, LIST),
    Row("GET /console/cases?q={subject_id}", READERS, LIST),
    Row("GET /console/cases/{trace_id}", READERS, OWN),
    Row("POST /console/cases/{trace_id}/notice", "reviewer", OWN, {"format": "txt"}),
    Row("GET /console/cases/{trace_id}/change", "reviewer", OWN),
    Row("POST /console/cases/{trace_id}/change", "reviewer", OWN, {"when.on": "2026-05-12"}),
    Row("GET /console/cases/{trace_id}/complete", "reviewer", OWN, named="partial"),
    Row("POST /console/cases/{trace_id}/complete", "reviewer", OWN, named="partial"),
    Row("GET /console/apply?tenant=north", "reviewer", OWN),
    Row("GET /console/apply/form?tenant=north&program={program}", "reviewer", OWN),
    Row("POST /console/apply/form?tenant=north&program={program}", "reviewer", OWN),
    Row("GET /console/decisions", READERS, LIST),
    Row("GET /console/decisions/{trace_id}", READERS, OWN),
    Row("GET /console/decisions/{trace_id}/check?tenant=north", "auditor", OWN),
    Row("GET /console/decisions/{trace_id}/report?tenant=north", "auditor", OWN),
    Row("GET /console/decisions/{trace_id}/proof?tenant=north", "auditor", OWN),
    Row("GET /console/reports", "auditor", SHARED),
    Row("GET /console/reports/{name}?subject={subject_id}", "auditor", LIST, named="person"),
    Row("GET /console/reports/{name}/csv?subject={subject_id}", "auditor", LIST, named="person"),
    Row("GET /console/pipeline", "operator", ALL),
    Row("GET /console/dead-letters?tenant=north", LETTERS, OWN),
    Row("GET /console/dead-letters/cause?tenant=north", LETTERS, OWN),
    Row("POST /console/dead-letters/cause", "operator", OWN, {"do": "dry-run"} | NORTH),
    Row("GET /console/dead-letters/letter?id={receipt}&tenant=north", LETTERS, OWN),
    Row("POST /console/dead-letters/letter?id={receipt}&tenant=north", "operator", OWN, {"do": "dry-run"}),
    Row("GET /console/dead-letters/runs/{job_id}", "operator", OWN, named="dry_run"),
    Row("GET /console/approvals", SECOND, SHARED),
    Row("GET /console/approvals/{proposal_id}", "operator", OWN),
    Row("POST /console/approvals/{proposal_id}/approve", "operator", OWN, also=400),
    Row("POST /console/approvals/{proposal_id}/reject", "operator", OWN, also=400),
    Row("GET /console/rules", STAFF, SHARED),
    Row("GET /console/rules/publish", "author", ALL),
    Row("POST /console/rules/publish", "author", ALL, b"", also=400),
    Row("GET /console/rules/program?program={program}", STAFF, SHARED),
    Row("GET /console/rules/pack?program={program}&version=1.0.0", STAFF, SHARED),
    Row("GET /console/rules/source?program={program}&version=1.0.0", STAFF, SHARED),
    Row("GET /console/rules/difference?program={program}&from=1.0.0&to=2.0.0", STAFF, SHARED),
    Row("GET /console/rules/back-test?program={program}", STAFF, SHARED),
    Row("POST /console/rules/back-test?program={program}", "author", OWN, {"version": "2.0.0"} | NORTH, also=400),
    Row("GET /console/rules/back-tests/{job_id}", "author", OWN, named="back_test"),
    Row("GET /console/rules/back-tests/{job_id}/report", "author", OWN, named="back_test"),
    Row("GET /console/rollouts", STAFF, LIST),
    Row("GET /console/rollouts/new?program={program}", STAFF, SHARED),
    Row(
        "POST /console/rollouts/new?program={program}",
        "author",
        OWN,
        {"threshold": "1", "min_sample": "1"} | NORTH,
        also=400,
    ),
    Row("GET /console/rollouts/{rollout_id}", STAFF, OWN),
    Row("POST /console/rollouts/{rollout_id}/promote", "author", OWN, {"percent": "5"}, also=400),
    Row("POST /console/rollouts/{rollout_id}/rollback", SECOND, OWN, also=400),
]
