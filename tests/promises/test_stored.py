"""The second promise: what the first release stored opens whole. `write_fixtures.py` had it write `first_release/`."""

import base64
import gzip
import hashlib
import json
import re
import shutil
from types import SimpleNamespace

import msgspec
import pytest
import redis

from decisis.operations.audit.reproduce import Reproducer
from infra.clickhouse.store import StoredRuleset
from infra.kafka.handled_offsets import HandledOffsets
from infra.local.state import State
from infra.redis.leases import Leases
from infra.redis.tracker import Tracker
from infra.spool import Spool
from rules import loader
from schemas import decision as public
from schemas.jsonio import dumps
from schemas.results import decision_of, result_of
from schemas.trace import Duplicate, Letter, Record, Trace
from tests.promises import scenario, surface
from tests.promises.comparing import exact, lost, lost_rows
from tests.promises.finding import formats
from tests.promises.installation import FIXTURES, HERE, ROOT, Installation


def unpacked(name):
    return gzip.decompress((FIXTURES / name).read_bytes())


def backed_up(part):
    return unpacked(f"backup/{part}.jsonl.gz").splitlines()


def values(topic):
    return [message["value"] for message in TOPICS[topic]]


FACTS = json.loads((FIXTURES / "facts.json").read_bytes())
TOPICS = json.loads(unpacked("topics.json.gz"))
RECORDS = [msgspec.json.decode(line, type=Record) for line in values("traces")]
DECISIONS = {record.trace_id: record for record in RECORDS if record.kind == "decision"}
RULESETS = {
    row.hash: row for row in (msgspec.json.decode(line, type=StoredRuleset) for line in backed_up("ruleset_log"))
}
INNER = ("parsed", "validated", "evaluated", "enriched", "guarded")
MARKED = [
    *(value for topic in (*INNER, "docket", "control", "summaries") for value in values(topic)),
    *(
        message["headers"]["decisis-replay"]
        for message in TOPICS["operators"]
        if "decisis-replay" in message["headers"]
    ),
    *(json.loads(line)["payload"] for line in (FIXTURES / "checkpoints.jsonl").read_bytes().splitlines()),
    *(path.read_text("utf-8") for path in sorted(FIXTURES.glob("home/*/**/*.json"))),
    (FIXTURES / "backup/manifest.json").read_text("utf-8"),
]
"""Everything that has a version mark in its field `format`."""
STORED_FIELDS = surface.read(FIXTURES / "stored-fields.txt")


def lost_in_opening(text, layout):
    return lost(exact(text), exact(dumps(msgspec.json.decode(text, type=layout))))


def write_pack(stored, folder):
    for path, content in stored.source().items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


@pytest.fixture
def today(tmp_path):
    """Today's code, with the agency's settings files and a copy of its home."""
    shutil.copytree(HERE / "given", tmp_path, dirs_exist_ok=True)
    home = shutil.copytree(FIXTURES / "home", tmp_path / "old-home")
    return Installation(ROOT, tmp_path, variables=scenario.FILES | {"DECISIS_HOME": str(home)})


@pytest.mark.parametrize(
    "mark", sorted({entry.owner for entry in STORED_FIELDS if "/" in entry.owner} - {"backtest/1"})
)
def test_each_marked_format_opens_whole(mark):
    """Only users' programs read a back-test's report, so the test of the backup has it written again."""
    stored = [text for text in MARKED if json.loads(text)["format"] == mark]
    assert stored, f"No fixture has the format {mark}."
    assert [each for text in stored for each in lost_in_opening(text, formats()[mark])] == []


@pytest.mark.parametrize("kind", ["decision", "duplicate", "dead_letter", "action"])
def test_each_kind_of_audit_record_opens_whole_and_keeps_its_hash(kind):
    layout = {"decision": Trace, "duplicate": Duplicate, "dead_letter": Letter, "action": formats()["action/1"]}[kind]
    lines = [line for line in values("traces") if json.loads(line)["kind"] == kind]
    assert lines
    for line in lines:
        record = msgspec.json.decode(line, type=Record)
        assert lost_in_opening(line, Record) + lost_in_opening(record.body, layout) == []
        assert record.digest() == record.record_hash


def test_no_stored_format_has_lost_a_field_or_a_value_changed_a_default_or_come_to_need_more(today):
    """This also covers the fields that no fixture happens to have."""
    now = {surface.Entry(*each) for each in today.inspect("stored_fields")}
    optional = {entry._replace(detail="") for entry in now if entry.detail == "optional"}
    assert sorted(STORED_FIELDS - now - optional) == []
    known = {(entry.owner, entry.name) for entry in STORED_FIELDS} | {(entry.owner, "") for entry in STORED_FIELDS}
    needed = (entry for entry in now - STORED_FIELDS if entry.detail == "")
    assert [entry for entry in needed if (entry.owner, entry.name.rpartition(".")[0]) in known] == []


@pytest.mark.parametrize(
    ("topic", "model"), [("decisions", public.Decision), ("rejections", public.Rejection), ("dlq", public.DeadLetter)]
)
def test_public_messages_fit_todays_schemas_whole(topic, model):
    assert values(topic)
    for text in values(topic):
        sent, again = json.loads(text), json.loads(model.model_validate_json(text).model_dump_json())
        assert [each for each in lost(sent, again) if not re.match(r"\.\w+_at: '", each)] == []  # times are respelt


def test_a_stored_record_still_gives_every_field_that_went_out():
    assert len(values("decisions")) == len(DECISIONS)
    for sent in map(exact, values("decisions")):
        assert lost(sent, exact(dumps(decision_of(DECISIONS[sent["trace_id"]]))), sent["request_id"]) == []
    letters = [exact(dumps(result_of(record))) for record in RECORDS if record.kind == "dead_letter"]
    assert lost_rows({"rejections": list(map(exact, values("rejections")))}, {"rejections": letters}) == []


def test_the_fixtures_have_each_sort_of_decision():
    sent = [json.loads(text) for text in values("decisions")]
    warnings = {warning["code"] for decision in sent for warning in decision["warnings"]}
    assert warnings >= {"PROVISIONAL_FIGURE", "UNKNOWN_FACT", "UNKNOWN_FIELD", "LEGACY_ANSWERED"}
    assert {each["outcome"] for each in sent} == {"eligible", "ineligible", "undetermined", "needs_review", "answered"}
    assert {each["program"] for each in sent} >= {"snap-ny", "medicaid-ny", "verified-income", "cer-household"}
    assert {json.loads(each.body).get("review", {}).get("verdict") for each in DECISIONS.values()} > {"approve", "deny"}


def test_every_stored_decision_is_made_again_as_it_was():
    traces = {trace_id: msgspec.json.decode(record.body, type=Trace) for trace_id, record in DECISIONS.items()}
    sources = {name: stored.source() for name, stored in RULESETS.items()}
    found = Reproducer(SimpleNamespace(ruleset_files=sources.get, trace=traces.get)).run(DECISIONS.values())
    assert (found.differences, found.compared, found.questions) == ([], len(DECISIONS), 1)


@pytest.mark.parametrize("stored", RULESETS.values(), ids=lambda row: f"{row.name}-{row.version}")
def test_a_pack_loads_from_its_files_with_the_hash_that_it_had(stored, tmp_path):
    program = loader.load(loader.read_pack(write_pack(stored, tmp_path)))
    assert (program.ref["hash"], stored.digest()) == (stored.hash, stored.row_hash)


def test_settings_files_mean_what_they_meant(today):
    assert lost(FACTS["settings"], today.inspect("settings_read")) == []


def test_added_knowledge_still_answers(today):
    answer = today.json("ask", scenario.QUESTION, "--tenant", "albany")
    assert "north entrance" in " ".join(segment["text"] for segment in answer["segments"])


def test_the_spool_gives_up_its_requests(today):
    spool, parcels = Spool(SimpleNamespace(home=today.folder / "old-home", namespace="decisis")), []
    assert (spool.count(), spool.drain(parcels.append), spool.count()) == (1, 1, 0)
    assert (parcels[0].topic, json.loads(parcels[0].values[0])["request_id"]) == ("intake", "spooled")


def test_a_local_stack_keeps_its_cluster_and_passwords(today):
    state = State(today.folder / "old-home")
    assert (state.cluster_id(1), state.brokers, state.password("redis")) == (FACTS["cluster_id"], 3, FACTS["password"])
    assert state.port("kafka") == FACTS["port"]


def test_offsets_that_were_handled_early_are_still_known():
    assert [offset for offset in range(14) if not HandledOffsets.read(FACTS["passed"]).covers(offset)] == [3, 7, 12, 13]


def test_released_migrations_keep_their_names_and_those_of_tables_their_checksums():
    for name, checksum in FACTS["migrations"].items():
        (path,) = (ROOT / "infra").rglob(name)
        assert name.endswith("_views.sql") or hashlib.sha256(path.read_bytes()).hexdigest() == checksum, name


def test_the_fixtures_hold_no_private_key_login_or_place_of_the_machine_that_wrote_them():
    files = [path for path in FIXTURES.rglob("*") if path.is_file()]
    contents = [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files]
    contents += [base64.b64decode(json.loads(line)["value"]) for line in backed_up("control")]
    assert [
        found for each in contents for found in re.findall(rb"PRIVATE KEY|://\w*:\w+@|\W/(?:tmp|home)/", each)
    ] == []


def test_redis_keys_are_understood(settings):
    with redis.Redis.from_url(settings.redis_url.get_secret_value()) as client:
        write = {"zset": client.zadd, "set": lambda key, members: client.sadd(key, *members), "string": client.set}
        write["hash"] = lambda key, fields: client.hset(key, mapping=fields)
        for key, held in FACTS["redis"].items():
            ((kind, value),) = held.items()
            write[kind](settings.namespace + key, value)
    tracker, decided = Tracker(settings), next(each for each in DECISIONS.values() if each.request_id == "medicaid")
    assert (tracker.summary().open, tracker.summary().abandoned) == (FACTS["open"], 1)
    tracker.end_rebuild(tracker.begin_rebuild())  # once, since the release's mark does not say whose it is
    assert tracker.begin_rebuild() is None
    assert tracker.states(decided.trace_id) == {decided.receipt: "closed"}
    (redriven,) = (each for each in tracker.overdue(-1e10, 1000) if each.redrives)
    assert (redriven.mark.trace_id, redriven.mark.attempt, redriven.redrives) == ("a" * 32, 2, 2)
    assert Leases(settings).take([(redriven.mark.receipt, 3), (redriven.mark.receipt, 4)]) == [
        (redriven.mark.receipt, 4)
    ]


def test_a_backup_restores_to_the_same_views_a_sound_trail_and_a_working_key(settings, today):
    today.settings = settings
    manifest = shutil.copytree(FIXTURES / "backup", today.folder / "backup") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"namespace": settings.namespace}))
    assert today.json("restore", "backup")["records"] == len(RECORDS)
    assert lost_rows(json.loads(unpacked("views.json.gz")), scenario.view_rows(settings)) == []
    signed = ("--checkpoint", FIXTURES / "checkpoints.jsonl", "--public-key", FIXTURES / "public.pem")
    assert today.json("audit", "verify", "--strict", *signed)["records"] == len(RECORDS)
    assert lost(FACTS["rollouts"], scenario.rollouts(today)) == []
    raised = write_pack(next(each for each in RULESETS.values() if each.version == "1.1.0"), today.folder / "raised")
    report = today.json("rules", "backtest", raised, codes=(0, 1))
    assert lost(json.loads((FIXTURES / "backtest.json").read_bytes()), report) == []

    key, compared = FACTS["api_key"], next(each for each in DECISIONS.values() if each.tenant == "albany")
    (today.folder / "keys.toml").write_text(f'version = 1\n[[keys]]\ntenant = "albany"\nhash = "{key["hash"]}"\n')
    today.variables |= {"DECISIS_API_KEYS_FILE": "keys.toml"}
    with today.serving() as api:
        answers = [
            api.get(f"/v1/decisions/{compared.trace_id}", headers={"X-API-Key": each}) for each in (key["key"], "x")
        ]
    assert [answer.status_code for answer in answers] == [200, 401]
