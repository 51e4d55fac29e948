"""Putting on the record that a topic lost records before they were handled, and finding that again."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from decisis.operations import actions
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.completeness.in_flight import InFlightScanner
from decisis.runtime.topology import CONSUMERS
from infra.clickhouse.store import Store
from infra.clickhouse.stubs import PLACES
from infra.kafka.batch_consumer import Gap
from infra.kafka.topics import Topics
from infra.redis.topic_ids import KnownTopicIds
from infra.settings import Settings
from schemas.jsonio import UNREADABLE, dumps
from schemas.trace import Action, Record

ACCEPT_GAP = "accept_gap"
TOPIC_REMADE = "topic_remade"

_READ_TOPICS = [topic for _, topic in CONSUMERS]
_STORED = """
SELECT details FROM operator_actions WHERE action = {action:String} AND toUnixTimestamp64Milli(at) >= {since:Int64}
"""
_TOPICS_OF_RECEIPTS = f"""
SELECT DISTINCT substring(receipt, 1, 32) AS id FROM {PLACES}
WHERE kind != 'action' AND receipt != '' AND recorded_ms >= {{since:Int64}}
"""


def accept_gap(actor: Actor, settings: Settings, gap: Gap) -> None:
    """Returns once Kafka has the action. Only then may the worker go on."""
    authorize(actor, Permission.HOST)
    topics = Topics(settings)
    topic = gap.topic.removeprefix(topics.name(""))
    details = gap._asdict() | {"topic": topic, "topic_id": topics.ids([topic])[topic]}
    actions.record(settings, [_once(ACCEPT_GAP, actor, str(gap), details)])


def record_remade_topics(settings: Settings, topics: Topics, known: KnownTopicIds) -> list[str]:
    """Returns their names."""
    before, now = known.read(), topics.ids(_READ_TOPICS)
    remade = [topic for topic in now if before.get(topic, now[topic]) != now[topic]]
    for topic in remade:
        reason = f"{topics.name(topic)} was deleted and made again. Records that were unread may have gone."
        details = {"topic": topic, "old_id": before[topic], "new_id": now[topic]}
        actions.record(settings, [_once(TOPIC_REMADE, Actor("sweeper"), reason, details)])
    if before != now:
        known.write(now)
    return remade


def accepted_gaps(scanner: InFlightScanner, store: Store, since_ms: int) -> list[dict[str, Any]]:
    """The details of each, with those whose actions are still on their way to ClickHouse."""
    coming = [each.details for each in _gaps_on_their_way(scanner) if each.at.timestamp() * 1000 >= since_ms]
    return coming + _stored(store, ACCEPT_GAP, since_ms)


def remade_topics(topics: Topics, store: Store, since_ms: int) -> list[str]:
    """The ids that they had. The receipts of stored results show one before the sweeper has looked."""
    old = {row["id"] for row in store.rows(_TOPICS_OF_RECEIPTS, {"since": since_ms})}
    old |= {details["old_id"] for details in _stored(store, TOPIC_REMADE, since_ms)}
    return sorted(old - set(topics.ids(_READ_TOPICS).values()))


def _once(name: str, actor: Actor, reason: str, details: dict[str, Any]) -> Action:
    """Its id derives from the loss, so the registrar records it once, however many workers meet it."""
    done = actions.action(name, actor, reason=reason, details=details)
    return msgspec.structs.replace(done, action_id=hashlib.sha256(dumps([name, details])).hexdigest()[:32])


def _stored(store: Store, name: str, since_ms: int) -> list[dict[str, Any]]:
    return [msgspec.json.decode(row["details"]) for row in store.rows(_STORED, {"action": name, "since": since_ms})]


def _gaps_on_their_way(scanner: InFlightScanner) -> Iterator[Action]:
    for group, topic in (pair for pair in CONSUMERS if pair[1] in ("guarded", "traces")):
        for message in scanner.reader.read_at_once(topic, scanner.groups.unread(group, topic)):
            if ACCEPT_GAP.encode() in (value := message.value() or b""):
                with suppress(*UNREADABLE):
                    body = msgspec.json.decode(value, type=Record).body if topic == "traces" else value
                    if (found := msgspec.json.decode(body, type=Action)).action == ACCEPT_GAP:
                        yield found
