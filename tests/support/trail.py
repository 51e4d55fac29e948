"""An audit trail on the real ClickHouse, written without Kafka: real stages, and a stand-in for the registrar."""

import os
import re
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import pytest
from msgspec.structs import replace

from decisis.cli.main import main
from decisis.operations.audit.checkpoints import sign_heads
from decisis.operations.audit.findings import Verification
from decisis.operations.audit.keys import KeyFiles
from decisis.operations.audit.proofs.growth import grow_trees
from decisis.operations.audit.verify import MAX_LAG, verify, verify_rows
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from infra.clickhouse.migrations import migrate
from infra.clickhouse.store import Store
from infra.kafka.docket import Head
from infra.local.files import write_private
from schemas.envelope import Envelope, Origin
from schemas.jsonio import dumps
from schemas.outside import Answer
from schemas.parsed import Identity
from schemas.results import letter_of, trace_of
from schemas.trace import GENESIS, Action, Duplicate, Record
from stages.order import STAGES
from tests.support.pipeline import encoded
from tests.support.services import environment_of, fresh_settings

CER_REQUEST = Path(__file__).parents[2] / "examples" / "cer-household" / "request.json"

PAGE = (Path(__file__).parents[2] / "docs" / "audit-sql.md").read_text()
QUERIES = dict(re.findall(r"### (.+\?)\n(?s:.*?)```sql\n((?s:.*?))```", PAGE))
AGREEMENT = "How well do the benefits agree with another system's, by state?"
"""The query that the end-to-end tests run."""

TABLES = (
    "trace_log",
    "stub_log",
    "ruleset_log",
    "checkpoint_log",
    "tree_heads",
    "tree_nodes",
    "list_entries",
    "settled_keys",
)

SECRETS = ("987-65-4320", "lupus", "7771", "7772", "3885", "5553")
"""What `visit` says, or the registry answers, of sensitive facts, and half of one of them, which a rule computes."""

CLINIC = """<ruleSet name="clinic" version="1.0.0" title="Clinic &lt;b&gt;support">
  <condition name="ssn" id="C-SSN" type="STRING" sensitive="true"/>
  <condition name="size" type="INTEGER" minimum="1" maximum="20"/>
  <condition name="income" type="AMOUNT"/>
  <condition name="members" type="LIST">
    <item type="RECORD">
      <field name="age" type="INTEGER"/><field name="diagnosis" type="STRING" sensitive="true"/>
    </item>
  </condition>
  <condition name="bills" type="AMOUNT" sensitive="true">
    <source name="registry"><param name="ssn">ssn</param></source>
  </condition>
  <event name="Apply" entry="true" onFailure="dead-letter"><review when="size > 5">A visit is needed.</review></event>
  <event name="Renew" entry="true"/>
  <event name="Award"/>
  <rule id="HALF" version="3.2.1" priority="1" appliesToEvent="Apply" citation="Act, s. 1">
    <action>
      share = bills / 2
      people = count(members)
    </action>
  </rule>
  <rule id="NEED" priority="2" appliesToEvent="Apply" citation="Act, s. 2">
    <dependsOn rule="HALF"/><action>eligible = share > 100</action>
  </rule>
  <rule id="MEANS" name="Income test" priority="3" appliesToEvent="Apply" eventTrigger="Award" citation="Act, s. 3">
    <action>eligible = income &lt;= 2000</action>
  </rule>
  <rule id="AGAIN" appliesToEvent="Renew" eventTrigger="Award" citation="Act, s. 4">
    <action>eligible = size > 0</action>
  </rule>
  <rule id="AWARD" appliesToEvent="Award" citation="Act, s. 5"><action>award = 100.13 * size</action></rule>
  <output name="award"/>
</ruleSet>"""


def visit(request_id, size=2, income="1970.25", ssn="987-65-4320", **fields):
    facts = {"C-SSN": ssn, "size": size, "income": income, "members": [{"age": 9, "diagnosis": "lupus"}]}
    return {"request_id": request_id, "program": "clinic", "event": "Apply", "facts": facts} | fields


class Registry:
    """Answers for one person, and is down for all others."""

    def fetch(self, need):
        return [self._answer(call) for call in need.calls]

    def _answer(self, call):
        sent, now = f"GET /people/{call.params['ssn']}", datetime.now(UTC)
        if call.params["ssn"] != SECRETS[0]:
            return Answer(call, "unavailable", now, request=sent, detail="HTTP 503", attempts=3)
        return Answer(call, "ok", now, {"bills": "7771"}, sent, "sha256:sent", '{"bills": 7771}', "sha256:got")


class Ports(LocalPorts):
    gateway = Registry()
    archive = None


class Trail:
    def __init__(self, settings, rules=()):
        migrate(settings)
        self.settings = settings
        self.writer, self.auditor = Store.writer(settings), Store.auditor(settings)
        self.admin = Store(settings.clickhouse_admin_url.get_secret_value(), settings.clickhouse_ca_file)
        self.keys = KeyFiles.of(settings.home)
        self.pack = settings.home / "clinic"
        self.pack.mkdir(exist_ok=True)
        (self.pack / "rules.xml").write_text(CLINIC)
        self.ports = Ports([self.pack, *rules])
        self.ports.archive = self.auditor
        self.heads, self._receipts, self._published = {}, 0, set()

    @cached_property
    def _stages(self):
        return StageRunner(STAGES, self.ports)

    def run(self, requests, receipt=None, **origin):
        """Through the stages, but not yet recorded."""
        arrived = []
        for request in requests:
            self._receipts += 1
            given = receipt or f"{'a' * 32}:0:{self._receipts}"
            arrived.append(Envelope(Origin(given, datetime.now(UTC), encoded(request), **origin)))
        return self._stages.run(arrived)

    def decide(self, requests, chain="c:0", store=True, **origin):
        records = []
        for envelope in self.run(requests, **origin):
            if envelope.refusal:
                kind, body = "dead_letter", letter_of(envelope.origin, envelope.refusal)
            else:
                kind, body = "decision", trace_of(envelope)
                if envelope.validated.ruleset:
                    self.publish(envelope.validated.ruleset)
            records.append(self.link(kind, envelope.identity, envelope.origin.receipt, body, chain))
        return self.store(records) if store else records

    def repeat(self, record, receipt):
        body = Duplicate(datetime.now(UTC), record.receipt)
        return self.store([self.link("duplicate", record, receipt, body)])[0]

    def act(self, action, about, **fields):
        action_id = os.urandom(16).hex()
        body = Action(action_id, action, "sre", datetime.now(UTC), receipt=about.receipt, **fields)
        return self.store([self.link("action", Identity(about.trace_id, tenant=about.tenant), about.receipt, body)])[0]

    def link(self, kind, who, receipt, body, chain="c:0"):
        head = self.heads.get(chain) or Head(chain, 0, GENESIS, 0, 1)
        now = time.time_ns() // 1_000_000
        identity = (who.trace_id, who.request_id, who.request_hash, who.tenant, who.subject_id, who.program)
        text = dumps(body).decode()
        record = rehashed(Record(1, chain, head.seq + 1, head.record_hash, kind, now, *identity, receipt, text))
        self.heads[chain] = Head(chain, record.seq, record.record_hash, now, 1)
        return record

    def store(self, records):
        self.writer.insert_records([dumps(record) for record in records])
        return records

    def sign(self):
        return sign_heads(self.writer, self.keys, self.heads.values)

    def sign_trees(self, erased=tuple):
        self.sign()
        return grow_trees(self.writer, self.keys, erased)

    def verify(self):
        return verify(self.auditor, self.keys.public_keys())

    def verify_rows(self, *exported, max_lag=MAX_LAG):
        """All but the check of the tables and views, which takes most of the time."""
        verify_rows(self.auditor, self.keys.public_keys(), exported, max_lag, result := Verification())
        return result

    def sql(self, query, **params):
        return self.auditor.rows(query, params)

    def tamper(self, *statements):
        for statement in statements:
            self.admin.command(statement + (" SETTINGS mutations_sync = 2" if " WHERE " in statement else ""))

    def overwrite(self, records):
        """As the administrator, put these in the place of the stored records."""
        places = [(record.chain, record.seq) for record in records]
        self.tamper(f"ALTER TABLE trace_log DELETE WHERE (chain, seq) IN {places}")
        self.admin.insert_records([dumps(record) for record in records])

    def clear(self):
        self.tamper(*(f"TRUNCATE TABLE {table}" for table in TABLES))
        self.heads.clear()
        self._published.clear()
        for path in (self.keys.signing, self.keys.public):
            path.unlink(missing_ok=True)

    def save(self):
        """Copy all that is stored. Returns what puts it back into a cleared trail, quicker than deciding again."""
        for table in TABLES:
            self.tamper(f"CREATE OR REPLACE TABLE saved_{table} CLONE AS {table}")
        heads, published = dict(self.heads), set(self._published)
        keys = {path: path.read_bytes() for path in (self.keys.signing, self.keys.public)}

        def put_back():
            self.tamper(*(f"ALTER TABLE {table} ATTACH PARTITION ALL FROM saved_{table}" for table in TABLES))
            self.heads, self._published = dict(heads), set(published)
            for path, key in keys.items():
                write_private(path, key)

        return put_back

    def cli(self, capture, *args, **variables):
        return audit(self.settings, capture, *args, **variables)

    def publish(self, ref):
        program = self.ports.catalog.pinned(ref["hash"])
        if ref["hash"] not in self._published:
            self.writer.put_ruleset(program.ref, program.structure, program.files)
            self._published.add(ref["hash"])
        return program


def audit(settings, capture, *args, **variables):
    """`decisis audit ARGS`, with only the auditor's login: its exit code, output and errors."""
    wanted = ("DECISIS_CLICKHOUSE_AUDITOR_URL", "DECISIS_CLICKHOUSE_CA_FILE", "DECISIS_HOME")
    given = {name: value for name, value in environment_of(settings).items() if name in wanted}
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        for name, value in (given | variables).items():
            patch.setenv(name, str(value))
        patch.setattr(sys, "argv", ["decisis", "audit", *map(str, args)])
        main()
    return stopped.value.code, *capture.readouterr()


def rehashed(record, **changes):
    changed = replace(record, **changes)
    return replace(changed, record_hash=changed.digest())


@contextmanager
def new_trail(services, tmp_path_factory, rules=()):
    with fresh_settings(services, tmp_path_factory.mktemp("trail")) as settings:
        yield Trail(settings, rules)
