"""Schemas from a Schema Registry, through Confluent's client."""

import ssl
import threading
from uuid import UUID

import httpx2
from cachetools import LRUCache, TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from infra.settings import IntakeSettings, ProxySettings, required, revealed
from schemas.errors import Unavailable, UsageError
from schemas.framing import WriterSchema

_TIMEOUT_SECONDS = 5
_LACKING_SECONDS = 10
"""How long the registry is believed when it lacks an id, so that a backlog with that id does not flood it."""
_NO_SUCH_SCHEMA = (404, 40403)
_UNCLEAR_STATUSES = (400, 404, 422)
"""From a wrong address or a proxy. Or from a registry that knows no GUIDs, or has lost a schema that is referred to."""
_UNUSED_ID = 2**31 - 1


class SchemaRegistry:
    def __init__(self, settings: IntakeSettings) -> None:
        url = required(settings.schema_registry_url, "DECISIS_SCHEMA_REGISTRY_URL").get_secret_value()
        config: dict[str, object] = {"url": url, "max.retries": 0}  # the worker tries again, and says that it waits
        if (name := settings.schema_registry_username) or settings.schema_registry_password:
            if not (name and settings.schema_registry_password) or httpx2.URL(url).userinfo:
                raise UsageError(
                    "Set both DECISIS_SCHEMA_REGISTRY_USERNAME and DECISIS_SCHEMA_REGISTRY_PASSWORD, and put no login "
                    "in DECISIS_SCHEMA_REGISTRY_URL."
                )
            config["basic.auth.user.info"] = f"{name}:{revealed(settings.schema_registry_password)}"
        try:
            trusted = ssl.create_default_context(cafile=settings.schema_registry_ca_file)
        except OSError as error:
            raise UsageError(f"DECISIS_SCHEMA_REGISTRY_CA_FILE has no certificates to read: {error}") from None
        self._client = SchemaRegistryClient(config)
        # The client's own session follows `https_proxy`, and no option stops that.
        rest, proxy = self._client._rest_client, revealed(ProxySettings.load().schema_registry_proxy)
        rest.session.close()
        rest.session = httpx2.Client(
            verify=trusted, auth=rest.auth, proxy=proxy, timeout=_TIMEOUT_SECONDS, trust_env=False
        )
        self._known: LRUCache[int | UUID, WriterSchema] = LRUCache(1000)
        self._lacking: TTLCache[int | UUID, None] = TTLCache(10_000, _LACKING_SECONDS)
        self._lock = threading.Lock()

    def schema(self, schema_id: int | UUID) -> WriterSchema | None:
        with self._lock:
            if schema_id in self._lacking:
                return None
            if schema_id in self._known:
                return self._known[schema_id]
            try:
                found = self._fetch(schema_id)
            except Exception as error:  # the client lets through whatever a strange answer causes
                self._client.clear_caches()  # it keeps even an answer with no schema
                raise Unavailable(f"Schema Registry did not give the schema {schema_id}: {_cause(error)}") from None
            if found is None:
                self._lacking[schema_id] = None
            else:
                self._known[schema_id] = found
            return found

    def close(self) -> None:
        self._client._rest_client.session.close()

    def _fetch(self, schema_id: int | UUID) -> WriterSchema | None:
        references: dict[str, str] = {}
        try:
            if isinstance(schema_id, UUID):
                schema = self._client.get_schema_by_guid(str(schema_id))
            else:
                schema = self._client.get_schema(schema_id)
            self._follow(schema, references, set())
        except SchemaRegistryError as error:
            if _is_lacking(error) or (error.http_status_code in _UNCLEAR_STATUSES and self._is_a_registry()):
                return None
            raise
        return WriterSchema(schema.schema_type or "AVRO", _text(schema), tuple(references.items()))

    def _is_a_registry(self) -> bool:
        """If so, the fault is one record's, and waiting would hold its partition for ever."""
        try:
            self._client.get_schema(_UNUSED_ID)
        except SchemaRegistryError as error:
            return _is_lacking(error)
        return False

    def _follow(self, schema: Schema, references: dict[str, str], seen: set[str]) -> None:
        for each in schema.references or ():
            assert each.name and each.subject and each.version
            if each.name not in seen:
                seen.add(each.name)
                inner = self._client.get_version(each.subject, each.version, deleted=True).schema
                self._follow(inner, references, seen)
                references[each.name] = _text(inner)


def _is_lacking(error: SchemaRegistryError) -> bool:
    return (error.http_status_code, error.error_code) == _NO_SUCH_SCHEMA


def _text(schema: Schema) -> str:
    if not isinstance(schema.schema_str, str):
        raise ValueError("The answer has no schema.")
    return schema.schema_str


def _cause(error: Exception) -> str:
    """Never the answer's own text, or the address, which may hold a password."""
    if isinstance(error, httpx2.TransportError):
        return f"{type(error).__name__} ({error}). Check the registry, its address and its certificate."
    if not isinstance(error, SchemaRegistryError):
        return "the answer is not a registry's. Check DECISIS_SCHEMA_REGISTRY_URL."
    if error.http_status_code in (401, 403):
        return f"HTTP {error.http_status_code}. Check DECISIS_SCHEMA_REGISTRY_USERNAME, its password and its rights."
    return f"HTTP {error.http_status_code}. Check the registry, and DECISIS_SCHEMA_REGISTRY_URL."
