"""Envelopes as the guardrail and segment stages receive them."""

from datetime import UTC, datetime
from types import SimpleNamespace

from decisis.runtime.tenants import Tenants
from schemas.decided import Evaluated, Validated
from schemas.enriched import Enriched
from schemas.envelope import Envelope, Origin
from schemas.evaluation import Case, Evaluation
from schemas.parsed import Identity, Parsed
from schemas.tenant import TenantSettings


def ports_with(**sections):
    """The tenant `own` has these sections, and any other has the defaults."""
    return SimpleNamespace(tenants=Tenants(named={"own": TenantSettings(**sections)}))


def drafted(text, *, tenant="own", locale="en", humanize=None, sensitive=None, fetched=None, **enriched):
    sensitive, fetched = sensitive or {}, fetched or {}
    return Envelope(
        Origin("t:0:0", datetime(2026, 3, 10, tzinfo=UTC), b"{}"),
        Identity("0123456789abcdef0123456789abcdef", tenant=tenant),
        Parsed(locale=locale, humanize=humanize),
        Validated(case=Case("2026-03-10", "Applied", {"open": "777", **sensitive}), sensitive=[*sensitive, *fetched]),
        Evaluated(Evaluation("eligible", fetched=fetched)),
        Enriched(text, **enriched),
    )
