"""A source that answers with one row of a fixed query, in SQLite or through any DB-API driver."""

import importlib
import re
import sqlite3
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from decimal import Decimal
from functools import partial
from typing import Any

from infra.gateway.config import SqlSource, secret
from infra.gateway.transport import Deadline, Prepared, Reply, Unsendable, too_large
from schemas.errors import UsageError
from schemas.jsonio import dumps, dumps_numbers, loads

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/) | '[^']*' | "[^"]*" | :: | :(?P<name>[A-Za-z_]\w*) | (?P<end>;)""",
    re.VERBOSE | re.DOTALL,
)
_MARKS = {"qmark": "?", "format": "%s", "pyformat": "%({name})s", "named": ":{name}", "numeric": ":{number}"}
_READING = frozenset({sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE})


class Sql:
    must_be_watched = True

    def __init__(self, source: SqlSource) -> None:
        self._source = source
        self.secrets: list[str] = []
        self._connect: Callable[[], Any]
        self._connect, self._style = _driver(source) if source.driver else (_sqlite(source), "qmark")
        self._query, self._names = _bindable(source.query, self._style)
        self._shown = source.query.strip()
        self._idle: deque[Any] = deque()

    def prepare(self, params: Mapping[str, Any]) -> Prepared:
        for name in self._names:
            if name not in params:
                raise Unsendable.lacking(name)
            value = params[name]
            if (isinstance(value, str) and "\0" in value) or (isinstance(value, int) and value.bit_length() > 63):
                raise Unsendable.impossible(name, "is a value that no database holds")
        named = {name: _bindable_value(params[name]) for name in self._names}
        bound = named if self._style in ("named", "pyformat") else [named[name] for name in self._names]
        return Prepared(f"{self._shown}\n{dumps(named).decode()}", partial(self._send, bound))

    def close(self) -> None:
        while self._idle:
            with suppress(Exception):
                self._idle.pop().close()

    def _send(self, bound: Any, deadline: Deadline) -> Reply:
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            # Only these may come from another thread. A `close` under a running query can crash the process.
            cancel = getattr(connection, "interrupt", None) or getattr(connection, "cancel", lambda: None)
            with deadline.aborting(cancel), closing(connection.cursor()) as cursor:
                for statement in self._source.setup:
                    cursor.execute(statement)
                cursor.execute(self._query, bound)
                rows = cursor.fetchmany(2)
                columns = [column[0] for column in cursor.description]
            connection.rollback()
        except Exception as error:  # Drivers share no base class, and their messages may quote a password or a fact.
            if connection is not None:
                with suppress(Exception):
                    connection.close()
            if any(kind.__name__ == "DataError" for kind in type(error).__mro__):
                return Reply("invalid", detail=f"the database refused a value: {type(error).__name__}")
            self.close()  # The other idle connections may be as dead, and would use up the retries.
            cause = str(error) if isinstance(error, sqlite3.Error) else type(error).__name__
            return Reply("unavailable", detail=f"the query failed: {cause}", transient=True)
        if deadline.expired:  # abandoned, and others may have been opened in its place
            with suppress(Exception):
                connection.close()
        else:
            self._idle.append(connection)
        return self._reply(columns, rows)

    def _reply(self, columns: list[str], rows: list[Any]) -> Reply:
        if not rows:
            return Reply("not_found", detail="no row")
        if len(rows) > 1:
            return Reply("invalid", detail="the query gave more than one row")
        if len(set(columns)) < len(columns):
            return Reply("invalid", detail="the query gave two columns of one name")
        record = {}
        for column, value in zip(columns, rows[0], strict=True):
            if isinstance(value, float):
                value = Decimal(repr(value))
            if column in self._source.booleans and value in (0, 1):
                value = bool(value)
            record[column] = value
        try:
            body = dumps_numbers(record)
        except (TypeError, ValueError):
            return Reply("invalid", detail="the row holds a value that JSON cannot; cast it to text")
        limit = self._source.max_response_bytes
        return Reply("ok", body) if len(body) <= limit else too_large(limit)


def _bindable_value(value: Any) -> Any:
    """A list or a record goes as JSON text."""
    return dumps(value).decode() if isinstance(value, dict | list) else value


def _only_reading(action: int, table: str | None, *_: str | None) -> int:
    """SQLite asks to update its schema table when it sets up a function such as `json_each`, but writes nothing."""
    is_set_up = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or is_set_up else sqlite3.SQLITE_DENY


def _bindable(query: str, style: str) -> tuple[str, list[str]]:
    """The query with each `:name` in the driver's own style, and the names in order."""
    names: list[str] = []

    def rewrite(token: re.Match[str]) -> str:
        if token["end"]:
            raise UsageError("`query` must be a single statement")
        if token["name"]:
            names.append(token["name"])
            return _MARKS[style].format(name=token["name"], number=len(names))
        return " " if token["comment"] else token[0]

    if style in ("format", "pyformat"):
        query = query.replace("%", "%%")
    query = _TOKEN.sub(rewrite, query.strip().removesuffix(";")).strip()
    if not re.match(r"(SELECT|WITH)\b", query, re.IGNORECASE):
        raise UsageError("`query` must begin with SELECT or WITH")
    return query, names


def _driver(source: SqlSource) -> tuple[Callable[[], Any], str]:
    try:
        module = importlib.import_module(source.driver or "")
    except (ImportError, TypeError, ValueError):
        raise UsageError(f"the driver {source.driver!r} is not installed") from None
    if getattr(module, "paramstyle", None) not in _MARKS:
        raise UsageError(f"{source.driver!r} is not a DB-API driver")
    dsn = secret(source.dsn_env or "")
    if not dsn.startswith("{"):
        return partial(module.connect, dsn), module.paramstyle
    try:
        return partial(module.connect, **loads(dsn)), module.paramstyle
    except ValueError:
        raise UsageError(f"{source.dsn_env} begins with {{ but is not a JSON object") from None


def _sqlite(source: SqlSource) -> Callable[[], sqlite3.Connection]:
    """A file opened read-only, or a private copy in memory built by a script. Either way only reading is authorised."""
    try:
        script = source.script.read_text(encoding="utf-8-sig") if source.script else ""
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"the script {source.script} cannot be read: {error}") from None
    if source.database and not source.database.is_file():
        raise UsageError(f"the database {source.database} does not exist")
    address = f"{source.database.as_uri()}?mode=ro" if source.database else ":memory:"

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(address, uri=True, check_same_thread=False, timeout=source.timeout_ms / 1000)
        connection.executescript(script)
        connection.set_authorizer(_only_reading)
        return connection

    query, names = _bindable(source.query, "qmark")
    if source.script:
        try:
            with closing(connect()) as connection:
                connection.execute(f"EXPLAIN {query}", [None] * len(names))
        except sqlite3.Error as error:
            raise UsageError(f"the script or the query is faulty: {error}") from None
    return connect
