"""The record of what users rely on: how it is read from a release, kept, and held against the changelog."""

import json
import re
from typing import NamedTuple

import clickhouse_connect
from confluent_kafka.admin import AdminClient

from tests.promises.installation import FIXTURES, HERE

RELEASED = FIXTURES / "surface.txt"
ADDED = HERE / "surface-added.txt"
RETIRED = HERE / "surface-retired.txt"

SERVED_KINDS = ("route", "parameter", "body", "topic", "view", "column")
"""Those that only running servers show."""


class Entry(NamedTuple):
    kind: str
    owner: str
    name: str
    detail: str

    def __str__(self):
        return " | ".join(self).rstrip()


def read(path):
    lines = (line for line in path.read_text("utf-8").splitlines() if line and not line.startswith("#"))
    return {Entry(*map(str.strip, line.split("|", 3))) for line in lines}


def write(path, entries):
    path.write_text("".join(f"{entry}\n" for entry in sorted(entries)), "utf-8")


def of_code(installation):
    entries = {Entry(*each) for each in installation.inspect("surface")}
    for path in (installation.source / "schemas/json").glob("*.schema.json"):
        schema, message = json.loads(path.read_text("utf-8")), path.name.removesuffix(".schema.json")
        entries |= {Entry("field", message, *each) for each in _fields(schema, schema, sent=message == "request")}
    return entries


def of_servers(installation):
    """After `migrate`."""
    return {*_routes(installation), *topics(installation.settings), *_views(installation.settings)}


def _fields(schema, document, *, sent, path="", within=()):
    """What users send may come to take more types and need fewer fields. What they receive may do neither."""
    if reference := schema.get("$ref"):
        if reference not in within:
            yield from _fields(
                _target(reference, document), document, sent=sent, path=path, within=(*within, reference)
            )
        return
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    if not path.endswith("code"):  # codes have entries of their own
        yield from ((path, f"may be {json.dumps(value)}") for value in values)
    required = schema.get("required", ())
    if sent and "properties" in schema:
        yield path or "(all)", f"needs {', '.join(sorted(required)) or 'nothing'}"
    for name, inner in schema.get("properties", {}).items():
        here, kinds = f"{path}.{name}".lstrip("."), sorted(_types(inner, document))
        always = "always " if name in required else ""
        yield from ((here, each) for each in (kinds if sent else [always + " or ".join(kinds)]))
        yield from _fields(inner, document, sent=sent, path=here, within=within)
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _fields(inner, document, sent=sent, path=path, within=within)


def _target(reference, document):
    for key in reference.split("/")[1:]:
        document = document[key]
    return document


def _types(schema, document):
    if "$ref" in schema:
        return _types(_target(schema["$ref"], document), document)
    return {kind for each in schema.get("anyOf", ()) for kind in _types(each, document)} or {schema.get("type", "any")}


def _routes(installation):
    with installation.serving() as api:
        document = api.get("/openapi.json").json()
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            yield from (Entry("route", "", path, f"{method.upper()} answers {code}") for code in route["responses"])
            yield from (Entry("parameter", path, each["name"], each["in"]) for each in route.get("parameters", ()))
            for label, body in {"request": route.get("requestBody", {}), **route["responses"]}.items():
                schema = body.get("content", {}).get("application/json", {}).get("schema", {})
                if (model := schema.get("$ref", "").rpartition("/")[2]) in ("Request", "Decision", "Rejection"):
                    yield Entry("route", "", path, f"{method.upper()} {label} is a {model.lower()}")
                elif label == "request" or label in ("200", "202", "500"):
                    for name, detail in _fields(schema, document, sent=label == "request"):
                        yield Entry("body", path, name, f"{label}: {detail}")
    for name, scheme in document["components"]["securitySchemes"].items():
        yield Entry("parameter", "", scheme.get("name") or scheme.get("scheme", name), "authenticates")


def topics(settings):
    admin = AdminClient({"bootstrap.servers": settings.kafka})
    ours = (name for name in admin.list_topics(timeout=30).topics if name.startswith(settings.namespace))
    return {Entry("topic", "", name.replace(settings.namespace, "decisis"), "") for name in ours}


def _views(settings):
    query = """SELECT database, table, name, type FROM system.columns WHERE endsWith(database, {db:String})
        AND (database, table) IN (SELECT database, name FROM system.tables WHERE engine = 'View')"""
    with clickhouse_connect.get_client(dsn=settings.clickhouse_admin_url.get_secret_value()) as client:
        for database, view, column, kind in client.query(query, {"db": settings.namespace}).result_rows:
            name = (
                view if database == settings.namespace else f"{database.replace(settings.namespace, 'decisis')}.{view}"
            )
            yield Entry("view", "", name, "")
            yield Entry("column", name, column, " ".join(kind.split()))


def broken(recorded, today):
    """The recorded entries that no longer hold. To need less than before breaks nothing."""

    def needs(entry):
        where, found, names = entry.detail.partition("needs ")
        return (*entry[:3], where), (set(names.split(", ")) - {"nothing"} if found else None)

    needed = {place: names for place, names in map(needs, today) if names is not None}

    def needs_less(entry):
        place, names = needs(entry)
        return names is not None and place in needed and needed[place] <= names

    return {entry for entry in recorded - today if not needs_less(entry)}


def upgrade_steps(changelog):
    """The list items, paragraphs and table rows that say `Upgrade`, or stand under a heading that does."""
    heading = ""
    for block in re.split(r"\n(?=[-*] |#|\||\n)", changelog):
        heading = block if block.lstrip().startswith("#") else heading
        if "upgrad" in (heading + block).lower():
            yield " ".join(block.split())


def is_named(entry, step):
    """The step has the entry's name as code, and its owner, such as its command or its view, in any form."""

    def has(words, text):
        return re.search(rf"(?<![\w-]){re.escape(words)}(?![\w-])", text)

    code = " ; ".join(re.findall(r"`([^`]+)`", step))
    return bool(has(entry.name, code) and (not entry.owner or has(entry.owner, step)))


def unexplained(retired, changelog):
    """A step for a whole command, route, view or metric also stands for what belonged to it."""
    steps = list(upgrade_steps(changelog))
    named = {entry for entry in retired if any(is_named(entry, step) for step in steps)}
    wholes = {entry.name for entry in named if entry.kind in ("command", "route", "view", "metric")}
    return {entry for entry in retired - named if entry.owner not in wholes}
