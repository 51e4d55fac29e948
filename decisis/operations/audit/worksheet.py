"""The audit report's page for decisions that were made here and not stored, as a worksheet for a fair hearing."""

from collections.abc import Sequence
from datetime import datetime

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.explain import explanation
from decisis.operations.audit.findings import Verification
from decisis.operations.audit.report import Section, page
from decisis.operations.audit.reproduce import Reproduction
from decisis.operations.local import Decided
from schemas.errors import UsageError
from schemas.trace import Record

MOST_REQUESTS = 100


def worksheet(actor: Actor, cases: Sequence[Decided]) -> str | None:
    """`None` if nothing can be shown. A rejection has no section, and nor has a request that was denied access."""
    for each in cases:
        authorize(actor, Permission.READ_RECORDS, each.tenant)
    if len(cases) > MOST_REQUESTS:
        raise UsageError(f"a worksheet holds at most {MOST_REQUESTS} requests. Give it those of one case")
    sections = []
    for result, trace, program in cases:
        if trace is None or trace.evaluated.evaluation.access_denied:
            continue
        names = {
            name: result[name] or ""
            for name in ("trace_id", "request_id", "request_hash", "tenant", "subject_id", "program")
        }
        made = round(datetime.fromisoformat(result["decided_at"]).timestamp() * 1000)
        unchained = Record(0, "", 0, "", "decision", made, receipt="", body="", **names)
        explained = explanation(unchained, trace, program.structure if program else None)
        sections.append(Section(explained, Verification(), Reproduction(), signed=False))
    return page(sections, subject=None, key_ids=[], is_worksheet=True) if sections else None
