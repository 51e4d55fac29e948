"""A Schema Registry on loopback, and one application as each maker's serializer writes it."""

import json
import uuid
from base64 import b64encode
from datetime import date
from decimal import Decimal
from urllib.parse import urlsplit

from cloudevents.core.bindings.kafka import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.loopback import Handler, LoopbackServer
from tests.support.pipeline import WORKED_EXAMPLE

LOGIN = ("reader", "p:ss word")
AMOUNTS = [name for name, value in WORKED_EXAMPLE.items() if str(value)[0].isdigit() and name != "household_size"]
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": kind} for n, kind in fields.items()]}


AVRO = record(
    "Application",
    request_id="string",
    program="string",
    subject_id=["null", "string"],
    locale=["null", "string"],
    as_of={"type": "int", "logicalType": "date"},
    facts=record(
        "Facts",
        household_size="int",
        elderly_or_disabled="boolean",
        utility_class="string",
        region={"type": "enum", "name": "Region", "symbols": ["upstate", "nyc"]},
        **{name: ["null", MONEY] for name in AMOUNTS},
    ),
)
JSON_SCHEMA = {
    "title": "Application",
    "type": "object",
    "required": ["request_id", "facts"],
    "properties": {"facts": {"type": "object", "properties": {"household_size": {"type": "integer", "maximum": 9}}}},
}


class Registry(Handler):
    """As much of Confluent's REST API as serializers and readers use."""

    def do_POST(self):
        schema = json.loads(self.read_body())
        self._answer(200, self.server.register(urlsplit(self.path).path.split("/")[2], schema))

    def do_GET(self):
        self.server.asked.append(self.path)
        _, _, first, *rest = urlsplit(self.path).path.split("/")
        if self.server.outage:
            return self._answer(*self.server.outage)
        if self.headers["Authorization"] != "Basic " + b64encode(":".join(LOGIN).encode()).decode():
            return self._answer(401, {"error_code": 401, "message": "Unauthorized"})
        for each in self.server.schemas:
            if [first, *rest] in (
                ["ids", str(each["id"])],
                ["guids", each["guid"]],
                [each["subject"], "versions", "1"],
            ):
                return self._answer(200, each)
        code = 40403 if first == "ids" else 404 if first == "guids" else 40401  # 404 as from before GUIDs
        return self._answer(404, {"error_code": code, "message": "Not found"})

    def _answer(self, status, body):
        self.reply(body.encode() if isinstance(body, str) else body, status)


class RegistryServer(LoopbackServer):
    def __init__(self, tls=None):
        super().__init__(Registry, tls)
        self.schemas, self.asked, self.outage = [], [], None
        self.variables = {
            "DECISIS_SCHEMA_REGISTRY_URL": self.url,
            "DECISIS_SCHEMA_REGISTRY_USERNAME": LOGIN[0],
            "DECISIS_SCHEMA_REGISTRY_PASSWORD": LOGIN[1],
        }

    def register(self, subject, schema):
        number = len(self.schemas) + 1
        self.schemas.append(schema | {"id": number, "guid": str(uuid.UUID(int=number)), "subject": subject})
        return self.schemas[-1] | {"version": 1}

    def framed(self, schema, body, kind="AVRO", **more):
        """Any bytes, under a new id."""
        number = self.register("any", {"schema": json.dumps(schema), "schemaType": kind} | more)["id"]
        return b"\0" + number.to_bytes(4) + body

    def avro(self, request, schema=AVRO, *, in_header=False):
        conf = {"schema.id.serializer": header_schema_id_serializer} if in_header else {}
        return self._written(AvroSerializer, schema, conf, request)

    def json(self, request, schema=JSON_SCHEMA):
        return self._written(JSONSerializer, schema, {"validate": False}, request)

    def _written(self, serializer, schema, conf, request):
        context = SerializationContext("intake", MessageField.VALUE, [])
        with SchemaRegistryClient({"url": self.url}) as client:
            conf |= {"subject.name.strategy.type": "TOPIC"}
            value = serializer(schema_registry_client=client, schema_str=json.dumps(schema), conf=conf)(
                request, context
            )
        return {"value": value, "headers": context.headers}


def plain(request_id, **facts):
    """Eligible for $494, with its amounts as JSON numbers."""
    facts = WORKED_EXAMPLE | {name: float(WORKED_EXAMPLE[name]) for name in AMOUNTS} | {"assets": 0.1} | facts
    whose = {"request_id": request_id, "subject_id": f"case-{request_id}"}
    return whose | {"program": "snap-ny", "as_of": "2026-03-10", "facts": facts}


def typed(request):
    """As an Avro producer has it."""
    amounts = {name: Decimal(str(request["facts"][name])) for name in AMOUNTS}
    return request | {"as_of": date.fromisoformat(request["as_of"]), "facts": request["facts"] | amounts}


def event(data, write=to_structured_event):
    message = write(CloudEvent({"id": "event-1", "source": "/portal", "type": "application.filed"}, data))
    return {"value": message.value, "headers": list(message.headers.items())}


def envelope(request, *, numeric=False):
    """As Kafka Connect's `JsonConverter` writes a row."""
    decimal = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    facts = {"type": "struct", "field": "facts", "fields": [decimal | {"field": name} for name in AMOUNTS]}
    day = {"type": "int32", "name": "org.apache.kafka.connect.data.Date", "version": 1, "field": "as_of"}
    schema = {"type": "struct", "fields": [day, facts, {"type": "string", "optional": True, "field": "locale"}]}
    cents = {name: round(request["facts"][name] * 100).to_bytes(4, signed=True) for name in AMOUNTS}
    amounts = {} if numeric else {name: b64encode(value).decode() for name, value in cents.items()}
    days = (date.fromisoformat(request["as_of"]) - date(1970, 1, 1)).days
    payload = request | {"as_of": days, "locale": None, "facts": request["facts"] | amounts}
    return {"value": json.dumps({"schema": schema, "payload": payload}).encode()}


FRAMINGS = {
    "structured": (["cloudevents"], lambda _, request: event(request)),
    "binary": (["cloudevents"], lambda _, request: event(request, to_binary_event)),
    "base64-data": (["cloudevents"], lambda _, request: event(json.dumps(request).encode())),
    "connect": (["connect"], lambda _, request: envelope(request)),
    "connect-numeric": (["connect"], lambda _, request: envelope(request, numeric=True)),
    "schemaless": (
        ["connect"],
        lambda _, request: {"value": json.dumps({"schema": None, "payload": request}).encode()},
    ),
    "json-schema": (["json-schema"], lambda registry, request: registry.json(request)),
    "avro": (["avro"], lambda registry, request: registry.avro(typed(request))),
    "avro-guid": (["avro"], lambda registry, request: registry.avro(typed(request), in_header=True)),
    "avro-event": (
        ["cloudevents", "avro"],
        lambda registry, request: event(registry.avro(typed(request))["value"], to_binary_event),
    ),
}
"""The layers of each, and how it is written."""
