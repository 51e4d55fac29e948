"""What stands behind each port. Each is made, and its module imported, when a stage first asks for it."""

import os
from collections.abc import Iterable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from decisis.runtime.file_searcher import FileSearcher
from infra.settings import HttpSettings, IntakeSettings, Settings
from schemas.errors import UsageError
from stages.ports import Archive, Catalog, Gateway, Knowledge

if TYPE_CHECKING:
    from decisis.runtime.catalog import PublishedCatalog
    from decisis.runtime.knowledge import StoredDocuments
    from decisis.runtime.store_searcher import StoreSearcher
    from decisis.runtime.tenants import Tenants
    from infra.clickhouse.store import Store
    from infra.kafka.control import ControlLog
    from infra.kafka.schema_registry import SchemaRegistry
    from schemas.model import Model
    from schemas.trace import Trace


class _Ports:
    assume = False
    control: "ControlLog | None" = None

    @property
    def catalog(self) -> Catalog:
        raise NotImplementedError

    @cached_property
    def tenants(self) -> "Tenants":
        from decisis.runtime.tenants import load_tenants

        return load_tenants()

    def check_tenant(self, tenant: str) -> None:
        self.tenants.check(tenant, self._tenants_in_use)

    def _tenants_in_use(self) -> dict[str, str]:
        return self._key_holders | self._documents.owners()

    @cached_property
    def _key_holders(self) -> dict[str, str]:
        try:
            settings = HttpSettings.load()
            if not (os.path.isfile(settings.api_keys_file) if settings.api_keys_file else settings.api_keys):
                return {}  # a pipe can be read only once, and is the server's
            from decisis.runtime.api_keys import Keys

            return {key.tenant: "has an API key" for key in Keys(settings).current()}
        except UsageError:  # `serve` reports it, and a worker need not be able to read the keys
            return {}

    @cached_property
    def _documents(self) -> "StoredDocuments":
        from decisis.runtime.knowledge import StoredDocuments

        return StoredDocuments(self.control)

    @cached_property
    def gateway(self) -> Gateway:
        from infra.gateway import from_environment

        return from_environment()

    @cached_property
    def model(self) -> "Model | None":
        from infra.model import from_environment

        return from_environment()

    @cached_property
    def knowledge(self) -> Knowledge:
        from decisis.runtime.knowledge import knowledge_base

        return knowledge_base(self.catalog, self.tenants, self.control)


class LocalPorts(_Ports):
    """With no services: packs come from disk, and the only past decisions are those of the run."""

    registry = None
    returned_headers = ()

    def __init__(self, rules: Iterable[Path | str] = (), assume: bool = False) -> None:
        from decisis.runtime.packs import Packs

        self._packs = Packs(rules)
        self.assume = assume
        self.archive: Archive = _NoArchive()
        self.searcher = FileSearcher()

    @property
    def catalog(self) -> Catalog:
        return self._packs


class _NoArchive:
    def trace(self, trace_id: str) -> "Trace | None":
        return None


class ServicePorts(_Ports):
    control: "ControlLog"

    def __init__(self, settings: Settings) -> None:
        from infra.kafka.control import ControlLog

        self._settings = settings
        self.control = ControlLog(settings)

    @cached_property
    def archive(self) -> "Store":
        from infra.clickhouse.store import Store

        return Store.writer(self._settings)

    @cached_property
    def searcher(self) -> "StoreSearcher":
        from decisis.runtime.store_searcher import StoreSearcher
        from infra.redis.tracker import Tracker

        return StoreSearcher(self.archive, Tracker(self._settings))

    @cached_property
    def registry(self) -> "SchemaRegistry | None":
        if (settings := IntakeSettings.load()).schema_registry_url is None:
            return None
        if not all(map(find_spec, ("authlib", "fastavro", "httpx2", "jsonschema"))):
            raise UsageError(
                "DECISIS_SCHEMA_REGISTRY_URL needs an extra. Install Decisis as 'decisis[schema-registry]'."
            )
        from infra.kafka.schema_registry import SchemaRegistry

        return SchemaRegistry(settings)

    @cached_property
    def returned_headers(self) -> frozenset[str]:
        from infra.kafka.headers import returned_names

        return returned_names()

    @cached_property
    def catalog(self) -> "PublishedCatalog":
        from decisis.runtime.catalog import PublishedCatalog

        return PublishedCatalog(self.control, self.archive)

    def _tenants_in_use(self) -> dict[str, str]:
        return super()._tenants_in_use() | dict.fromkeys(self.catalog.state().tenants(), "has a rollout")

    def close(self) -> None:
        self.control.close()
        if "searcher" in self.__dict__:
            self.searcher.close()
        if registry := self.__dict__.get("registry"):
            registry.close()
