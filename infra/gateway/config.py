"""The sources file: its format, and the reading of it."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from infra.settings import FROM_FILE, secret_in
from schemas.dates import DateOrder
from schemas.errors import UsageError
from schemas.toml import NotToml, parse_toml

FORMAT_VERSION = 1
LARGEST_RESPONSE = 512 * 1024
"""A response is recorded in the envelope, escaped, and several must fit in one."""


class Source(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    """What every kind of source has."""

    description: str = ""
    timeout_ms: Annotated[int, Meta(ge=1, le=60_000)] = 5000
    """For the whole call, with its retries. The event's budget applies if it is shorter."""
    retries: Annotated[int, Meta(ge=0, le=5)] = 1
    backoff_ms: Annotated[int, Meta(ge=0, le=10_000)] = 50
    max_response_bytes: Annotated[int, Meta(ge=1, le=LARGEST_RESPONSE)] = 64 * 1024
    max_concurrent: Annotated[int, Meta(ge=1, le=1024)] = 64
    breaker_failures: Annotated[int, Meta(ge=0)] = 5
    """How many failed calls in a row open the circuit. 0 keeps it closed."""
    breaker_reset_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 10
    cache_seconds: Annotated[float, Meta(ge=0, le=31 * 86_400)] = 0
    cache_entries: Annotated[int, Meta(ge=1)] = 1000
    fields: dict[str, str] = {}
    """Each field that rules may read, and its dotted path in the response. Empty passes the response on whole."""
    optional: frozenset[str] = frozenset()
    """The fields that a response may lack."""

    def __post_init__(self) -> None:
        if stray := sorted(self.optional - self.fields.keys()):
            raise ValueError(f"`optional` names {stray[0]!r}, which is not in `fields`")

    def secret_variables(self) -> list[str]:
        return []


class HttpSource(Source, frozen=True, kw_only=True, tag="http"):
    url: str
    path: str = ""
    method: Literal["GET", "POST"] = "GET"
    headers: dict[str, str] = {}
    not_found: frozenset[Annotated[int, Meta(ge=200, le=499)]] = frozenset({404})
    token_env: str | None = None
    basic_env: str | None = None
    headers_env: dict[str, str] = {}
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    def secret_variables(self) -> list[str]:
        return [name for name in (self.token_env, self.basic_env, *self.headers_env.values()) if name]


class SqlSource(Source, frozen=True, kw_only=True, tag="sql"):
    query: str
    database: Path | None = None
    script: Path | None = None
    driver: str | None = None
    dsn_env: str | None = None
    setup: tuple[str, ...] = ()
    booleans: frozenset[str] = frozenset()
    max_concurrent: Annotated[int, Meta(ge=1, le=1024)] = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        if [self.database, self.script, self.driver].count(None) != 2:
            raise ValueError("give exactly one of `database`, `script` and `driver`")
        if (self.driver is None) != (self.dsn_env is None):
            raise ValueError("`driver` and `dsn_env` go together")

    def secret_variables(self) -> list[str]:
        return [self.dsn_env] if self.dsn_env else []


class TableSource(Source, frozen=True, kw_only=True, tag="table"):
    file: Path
    keys: tuple[str, ...] = ()
    date_param: str = "as_of"
    date_order: DateOrder | None = None


AnySource = HttpSource | SqlSource | TableSource


def read_sources(path: Path) -> dict[str, AnySource]:
    try:
        document = parse_toml(path.read_bytes())
    except OSError as error:
        raise UsageError(f"The sources file {path} cannot be read: {error.strerror}.") from None
    except NotToml as error:
        raise UsageError(f"The sources file {path} is {error}.") from None
    if document.pop("version", None) != FORMAT_VERSION:
        raise UsageError(f"{path}: the file must begin with `version = {FORMAT_VERSION}`.")
    tables = document.pop("sources", {})
    if document or not isinstance(tables, dict):
        raise UsageError(f"{path}: unexpected `{next(iter(document), 'sources')}`; a source is a table [sources.NAME].")

    def beside_the_file(kind: type, value: Any) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path")
        return path.absolute().parent / Path(value).expanduser()

    sources: dict[str, AnySource] = {}
    for name, table in tables.items():
        if not isinstance(table, dict) or table.get("kind") not in ("http", "sql", "table"):
            raise UsageError(f'{path}: [sources.{name}]: `kind` must be "http", "sql" or "table".')
        try:
            sources[name] = msgspec.convert(table, AnySource, dec_hook=beside_the_file)
        except msgspec.ValidationError as error:
            raise UsageError(f"{path}: [sources.{name}]: {str(error).replace('`$.', '`')}.") from None
    return sources


def secret(variable: str) -> str:
    """A missing credential stops the gateway: as a failed call it would quietly set off every event's fallback."""
    if not (value := secret_in(os.environ, variable).strip()):
        raise UsageError(f"the environment variable {variable} is not set, nor is {variable}{FROM_FILE}")
    return value
