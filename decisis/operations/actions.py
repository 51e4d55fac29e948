"""Putting what operators do on the record."""

import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from decisis.operations.access import Actor
from infra.kafka import client
from infra.kafka.client import Output
from infra.kafka.registrar import docket_key
from infra.kafka.topics import Topics
from infra.settings import Settings
from schemas.jsonio import dumps
from schemas.trace import Action


def action(name: str, actor: Actor, **fields: Any) -> Action:
    fields |= {"identity": actor.identity, "approved_by": actor.approved_by}
    return Action(uuid.uuid4().hex, name, actor.name, datetime.now(UTC), **fields)


def message(topics: Topics, done: Action) -> Output:
    return Output(topics.name("guarded"), docket_key(done), dumps(done))


def record(settings: Settings, actions: Iterable[Action]) -> None:
    """Returns once Kafka has them. The registrar then chains them like any other record."""
    topics = Topics(settings)
    client.deliver_all(client.producer(settings), [message(topics, done) for done in actions])
