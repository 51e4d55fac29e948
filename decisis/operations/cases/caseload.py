"""The cases that a mass change reaches, and the request that amends each."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date

from msgspec import Struct

from decisis.operations.snapshot import snapshot
from infra.clickhouse.store import Store
from schemas.identity import REASSESSMENT_PREFIX, reassessment_request_id
from schemas.jsonio import dumps

_OF_SCOPE = "program = {program:String} AND {tenant:String} IN ('', tenant)"

# In the order of storage, so that the decisions which one batch amends lie together on the disk.
_OPEN = f"""
WITH (amendment, decided_at) AS place
SELECT
    tenant, subject_id, first_request_id, argMax(trace_id, place), argMax(outcome, place) = 'needs_review',
    argMaxIf(locale, place, locale != ''),
    argMax(arrayMap(p -> [p.1, p.2], arrayFilter(p -> p.3 = 'eligible', periods)), place),
    groupUniqArrayIf(request_id, startsWith(request_id, {{prefix:String}}))
FROM case_history
WHERE {_OF_SCOPE} AND period_from IS NOT NULL AND (tenant, first_request_id) IN (
    SELECT tenant, first_request_id FROM decisions_in_force
    WHERE {_OF_SCOPE} AND month >= {{month:Date32}} AND outcome = 'eligible')
GROUP BY tenant, subject_id, first_request_id
HAVING max(period_to) >= {{as_of:Date32}}
ORDER BY max(decided_at), first_request_id
"""


class OpenCase(Struct, frozen=True, array_like=True):
    """A line of decisions that is in force, and eligible, in some month from that of the mass change."""

    tenant: str
    subject_id: str
    first_request_id: str
    latest_trace_id: str
    is_in_review: int
    locale: str
    covered: list[tuple[str, str]]
    """The first and last day of each stretch for which it is eligible."""
    reassessments: list[str]


@dataclass(frozen=True)
class MassChange:
    program: str
    as_of: date
    tenant: str | None = None

    def open_cases(self, store: Store) -> AbstractContextManager[tuple[int, Iterator[OpenCase]]]:
        params = {"program": self.program, "tenant": self.tenant or "", "prefix": REASSESSMENT_PREFIX}
        return snapshot(store, _OPEN, params | {"as_of": self.as_of, "month": self.as_of.replace(day=1)}, OpenCase)

    def request_id(self, case: OpenCase, ruleset_hash: str) -> str:
        return reassessment_request_id(case.tenant, case.first_request_id, self.as_of.isoformat(), ruleset_hash)

    def request(self, case: OpenCase, request_id: str) -> bytes:
        """The same bytes in every run, so that a repeat is a duplicate.

        It names no person, so one who is erased meanwhile does not come back in its dead letter.
        """
        request = {"request_id": request_id, "tenant": case.tenant, "program": self.program, "as_of": self.as_of}
        return dumps(request | {"amends": case.latest_trace_id} | ({"locale": case.locale} if case.locale else {}))
