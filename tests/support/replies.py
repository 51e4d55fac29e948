"""The six stages in-process, with the model, the knowledge base and the dialogue settings that a test chooses."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

from decisis.runtime.packs import Packs
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.tenants import Tenants
from decisis.runtime.wiring import LocalPorts
from infra.model import ChatModel
from schemas.dialogue import DialogueSettings
from schemas.envelope import Envelope, Origin
from schemas.jsonio import dumps
from schemas.results import decision, trace_of
from schemas.tenant import TenantSettings
from stages.order import STAGES

HOUSEHOLD = {
    "household_size": 3,
    "earned_income": "2400",
    "unearned_income": 0,
    "elderly_or_disabled": False,
    "shelter_cost": "1300",
    "utility_class": "heating_cooling",
    "region": "nyc",
    "dependent_care_cost": 0,
    "medical_cost": 0,
    "child_support_paid": 0,
    "assets": 0,
}
VERDICT = "Your household is eligible for SNAP."
BENEFIT = "Your monthly benefit is $494."
HEARING = "If you disagree, you can ask for a fair hearing within 90 days."

shipped = cache(Packs)


def snap(**changes):
    facts = {name: value for name, value in (HOUSEHOLD | changes).items() if value is not None}
    return {"program": "snap-ny", "as_of": "2026-03-10", "facts": facts}


def question(text, **fields):
    return {"question": text, "as_of": "2026-03-10", **fields}


class _Ports(LocalPorts):
    def __init__(self, rules, assume):
        self._packs, self.assume = Packs(rules) if rules else shipped(), assume


class Reply:
    def __init__(self, envelope):
        assert envelope.refusal is None, envelope.refusal
        self.envelope, self.enriched = envelope, envelope.enriched
        self.decision = decision(envelope.identity, trace_of(envelope), 0)
        self.trace, self.segments = self.decision["trace"], self.decision["segments"]
        self.text = "".join(segment["text"] for segment in self.segments)
        self.cited = [citation["passage_id"] for citation in self.decision["citations"]]
        self.fallback = self.trace["fallback_reason_code"]


class Replier:
    def __init__(self, server=None, knowledge=None, rules=(), assume=False, **dialogue):
        self.ports = _Ports(rules, assume)
        settings = replace(TenantSettings(), dialogue=DialogueSettings(**dialogue))
        self.ports.tenants = Tenants(settings)
        self.ports.model = ChatModel(server.url, "test") if server else None
        if knowledge is not None:
            self.ports.knowledge = knowledge
        self._stages = StageRunner(STAGES, self.ports)

    def reply(self, request, channel="intake", age=0, **fields):
        return Reply(self._run(request | fields, channel, age))

    def attempt(self, request):
        """`None` for a request that is refused."""
        envelope = self._run(request)
        return None if envelope.refusal else Reply(envelope)

    def _run(self, request, channel="intake", age=0):
        value = dumps({"request_id": "r1", **request})
        origin = Origin("t:0:0", datetime.now(UTC) - timedelta(seconds=age), value, channel=channel)
        return self._stages.run([Envelope(origin)])[0]
