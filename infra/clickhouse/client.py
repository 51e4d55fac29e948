"""One login to one ClickHouse database, for any number of threads."""

import logging
import re
import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from infra.settings import ProxySettings, revealed
from schemas.errors import Unavailable, UsageError

if TYPE_CHECKING:
    from clickhouse_connect.driver.client import Client as Driver
    from urllib3 import PoolManager

Params = Mapping[str, Any]
"""Values for the `{name:Type}` places in a query. The server binds them; they never become SQL."""

_ANSWER_SECONDS = 5
_CONSISTENCY = "select_sequential_consistency"
_ADVICE = {
    "UNKNOWN_DATABASE": " Check the URL, or run `decisis migrate`.",
    "UNKNOWN_QUERY_PARAMETER": " Give it with --param NAME=VALUE.",
}
_BAD_LOGIN = {"AUTHENTICATION_FAILED", "REQUIRED_PASSWORD", "WRONG_PASSWORD", "UNKNOWN_USER"}
_PASSING = re.compile(
    r"ABORTED|ALL_CONNECTION_TRIES_FAILED|CANNOT_(ALLOCATE|FSYNC|OPEN|READ_FROM|SCHEDULE|WRITE)\w*|KEEPER_EXCEPTION"
    r"|MEMORY_LIMIT_EXCEEDED|NETWORK_ERROR|NOT_ENOUGH_SPACE|NO_ZOOKEEPER|QUERY_WAS_CANCELLED|SERVER_OVERLOADED"
    r"|\w*TIMEOUT\w*|TABLE_IS_\w+|TOO_FEW_LIVE_REPLICAS|TOO_MANY_(PARTS|SIMULTANEOUS_QUERIES)|UNKNOWN_STATUS_OF_INSERT"
    r"|REPLICA_IS_NOT_IN_QUORUM|UNSATISFIED_QUORUM\w*"
)
"""Errors that say the server is in trouble, not that the query is wrong."""

_SERVER_ERROR = re.compile(r"DB::Exception: (?P<text>.*)\((?P<name>[A-Z][A-Z_0-9]+)\)", re.DOTALL)
_DRIVER_ERROR = ("clickhouse_connect", "urllib3", "http", "ssl")


class Client:
    """Raises `Unavailable` when the server is down or overloaded, and `UsageError` for a bad query or login."""

    def __init__(self, url: str, ca_file: Path | None = None, *, select_database: bool = True) -> None:
        """Does not connect yet. Without `select_database`, the URL's database need not exist."""
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        database = (parts.path.strip("/") or "decisis") if host else ""
        if not host or parts.scheme not in ("http", "https") or not re.fullmatch(r"[A-Za-z_]\w*", database, re.ASCII):
            raise UsageError(
                "A ClickHouse URL has the form http[s]://user:password@host:port/database, with the password "
                "percent-encoded and only letters, digits and _ in the database."
            )
        if ca_file and not ca_file.is_file():
            raise UsageError(f"The ClickHouse CA file {ca_file} does not exist.")
        self.database = database
        self.user = unquote(parts.username or "default")
        self._password = unquote(parts.password or "")
        self._host = host
        self._port = port or (8443 if parts.scheme == "https" else 8123)
        self._scheme = parts.scheme
        self._ca_file = ca_file
        self._proxy = revealed(ProxySettings.load().clickhouse_proxy)
        self._select_database = select_database
        self._local = threading.local()
        self.read_seconds = 300
        """How long a query may be silent. A change holds only before the first one."""

    def command(self, sql: str, params: Params | None = None) -> None:
        """Run a statement for its effect."""
        with self._driver() as driver:
            driver.command(sql, _bound(sql, params))

    def is_granted(self, privileges: str, table: str = "trace_log") -> bool:
        """In the URL's database, which need not exist."""
        return self.holds(f"{privileges} ON {self.database}.{table}")

    def holds(self, grant: str) -> bool:
        with self._driver() as driver:
            return driver.command(f"CHECK GRANT {grant}") == 1

    def insert(self, table: str, lines: Sequence[bytes], settings: Params | None = None) -> None:
        """Insert JSON objects, one a row. They are stored when this returns, not merely queued.

        A replicated table drops a block that it has seen, even if its rows are gone. A new token lets a repair in,
        and our tables collapse true repeats by themselves.
        """
        with self._driver() as driver:
            exact = {"async_insert": 0, "input_format_skip_unknown_fields": 0, **(settings or {})}
            exact["insert_deduplication_token"] = secrets.token_hex(16)
            driver.raw_insert(table, insert_block=b"\n".join(lines), settings=exact, fmt="JSONEachRow")

    def rows(self, sql: str, params: Params | None = None) -> list[dict[str, Any]]:
        """The whole result. Decimals are `Decimal`s, and times are in UTC."""
        return list(self.stream(sql, params))

    def stream(self, sql: str, params: Params | None = None) -> Iterator[dict[str, Any]]:
        """The result, a block at a time. If it breaks off, this raises; it never just ends early."""
        with self.table(sql, params) as (columns, rows):
            for row in rows:
                yield dict(zip(columns, row, strict=True))

    @contextmanager
    def table(self, sql: str, params: Params | None = None) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
        """The names of the result's columns, and a stream of its rows."""
        with self._driver() as driver, driver.query_rows_stream(sql, _bound(sql, params)) as stream:
            yield list(stream.source.column_names), iter(stream)

    @contextmanager
    def bulk(self, sql: str, params: Params | None = None, *, as_bytes: bool = False) -> Iterator[Iterator[Any]]:
        """A stream of rows with whole records, for a worker. As in an insert, they travel uncompressed, to save CPU."""
        formats, headers = {"String": "bytes"} if as_bytes else None, {"Accept-Encoding": "identity"}
        with (
            self._driver() as driver,
            driver.query_rows_stream(
                sql, _bound(sql, params), query_formats=formats, transport_settings=headers
            ) as rows,
        ):
            yield iter(rows)

    def columns(self, sql: str, params: Params | None = None) -> list[str]:
        """The names of a query's columns, which `table` does not get with an empty result. Only a SELECT has any."""
        try:
            return [row["name"] for row in self.rows(f"DESCRIBE ({sql.rstrip(';')}\n)", params)]
        except QueryError:
            return []

    @contextmanager
    def _driver(self) -> Iterator["Driver"]:
        try:
            if not hasattr(self._local, "driver"):
                self._local.driver = self._connect()
            yield self._local.driver
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in _DRIVER_ERROR:
                raise
            raise self._explain(error) from None

    def _connect(self) -> "Driver":
        import clickhouse_connect

        # The driver's own logs repeat the server's errors, which can quote a row.
        logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)
        pool = _connections(self._ca_file, self._proxy)
        host = f"[{self._host}]" if ":" in self._host else self._host
        # A frozen server still takes connections, and only a query may be slow. Any answer will do.
        pool.request("GET", f"{self._scheme}://{host}:{self._port}/ping", timeout=_ANSWER_SECONDS, retries=False)
        driver = clickhouse_connect.get_client(
            interface=self._scheme,
            host=self._host,
            port=self._port,
            username=self.user,
            password=self._password,
            database=self.database if self._select_database else None,
            pool_mgr=pool,
            connect_timeout=_ANSWER_SECONDS,
            send_receive_timeout=self.read_seconds,
            query_retries=1,
            autogenerate_session_id=False,
            form_encode_query_params=True,
            tz_mode="aware",
            client_name="decisis",
        )
        # A replica that is behind then refuses, or catches up. A restricted login may change no setting.
        if (consistency := driver.server_settings.get(_CONSISTENCY)) and not consistency.readonly:
            driver.set_client_setting(_CONSISTENCY, 1)
        return driver

    def _explain(self, error: Exception) -> Exception:
        where = f"ClickHouse at {self._host}:{self._port}"
        said = str(error)
        found = _SERVER_ERROR.search(said)
        name = found["name"] if found else getattr(error, "name", None)
        if not name:
            if "CERTIFICATE_VERIFY_FAILED" in said:
                return UsageError(f"{where} has a certificate that is not trusted. Set DECISIS_CLICKHOUSE_CA_FILE.")
            if type(error).__name__ == "ProgrammingError":
                return UsageError(f"The query cannot be sent: {said}")
            through = " through DECISIS_CLICKHOUSE_PROXY" if self._proxy else ""
            return Unavailable(f"{where} does not answer{through}. Is it running?")
        if name in _BAD_LOGIN:
            return UsageError(f"{where} refused the login `{self.user}`. Check the user and password in its URL.")
        if _PASSING.fullmatch(name):
            return Overloaded(name, f"{where} cannot do this now: {name}.")
        text = (found["text"] if found else said).strip()
        advice = " Leave FORMAT out, and use --csv or --json." if ": FORMAT Native" in text else _ADVICE.get(name, "")
        return QueryError(name, f"{text} ({name}){advice}")


class QueryError(UsageError):
    """The server refused a statement. `name` is its name for the error."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class Overloaded(Unavailable):
    """The server cannot run a statement now. `name` is its name for the error."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


@cache
def _connections(ca_file: Path | None, proxy: str | None) -> "PoolManager":
    """Without a pool of ours, the driver would send the password and every row through `http_proxy`."""
    from clickhouse_connect.driver.httputil import get_pool_manager_options
    from urllib3 import PoolManager, ProxyManager, make_headers

    options = get_pool_manager_options(ca_cert=str(ca_file) if ca_file else None)
    if proxy is None:
        return PoolManager(**options)
    login = unquote(urlsplit(proxy).netloc.rpartition("@")[0])
    return ProxyManager(proxy, proxy_headers=make_headers(proxy_basic_auth=login or None), **options)


def _bound(sql: str, params: Params | None) -> dict[str, Any] | None:
    """Only those that the query names. Given others, the driver would take each % in it for a place to fill."""
    return {name: value for name, value in (params or {}).items() if f"{{{name}:" in sql} or None
