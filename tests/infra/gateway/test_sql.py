import sqlite3
import sys
import threading
import types
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from infra.gateway import from_file
from infra.gateway.sql import _bindable
from schemas.errors import UsageError
from schemas.jsonio import dumps
from schemas.outside import Need, SourceCall

FOREVER = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE :forever) SELECT max(i) i FROM n, wages"


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "wages #1?.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            """CREATE TABLE wages (person TEXT, exact TEXT, rough REAL, checked INTEGER);
            INSERT INTO wages VALUES ('a', '2400.10', 2400.1, 1), ('b', '1', 1, 0), ('b', '2', 2, 0);"""
        )
    return path


@pytest.fixture
def sql(source, database):
    return lambda query, *lines: source(
        'kind = "sql"', f'database = "{database.name}"', f'query = """{query}"""', *lines
    )


def test_one_row_is_an_answer_none_is_not_found_and_two_are_invalid(sql):
    ask = sql("SELECT exact, rough, checked FROM wages WHERE person = :person;", 'booleans = ["checked"]')
    assert dumps(ask(person="a").fields) == b'{"exact":"2400.10","rough":"2400.1","checked":true}'
    assert [ask(person=person).status for person in "zb"] == ["not_found", "invalid"]


@pytest.mark.parametrize("person", ["a' OR '1'='1", "a'; DROP TABLE wages; --", "%", "a\0", 10**25])
def test_a_parameter_is_only_ever_a_value(sql, person):
    ask = sql("SELECT exact FROM wages WHERE person = :person")
    assert (ask(person=person).status, ask(person="a").status) == ("not_found", "ok")


def test_a_query_cannot_write(sql, database):
    before = database.read_bytes()
    for query in ("DELETE FROM wages", "SELECT 1; DELETE FROM wages"):
        with pytest.raises(UsageError, match="`query` must"):
            sql(query)
    assert sql("WITH x AS (SELECT 1) DELETE FROM wages RETURNING person")().status == "unavailable"
    assert database.read_bytes() == before


def test_a_query_that_never_ends_is_interrupted_and_lets_go_of_the_database(sql, database):
    ask = sql(FOREVER)
    assert ask(budget_ms=300, forever=True).status == "timeout"
    with closing(sqlite3.connect(database, timeout=10)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
    assert ask(forever=False).fields == {"i": 1}


@pytest.mark.parametrize("query", ["SELECT hex(zeroblob(40000)) AS a", "SELECT 1 AS a, 2 AS a", "SELECT 9e999 AS a"])
def test_a_row_that_is_too_large_ambiguous_or_not_finite_is_invalid(sql, query):
    assert sql(query)().status == "invalid"


@pytest.mark.parametrize(
    ("style", "marks", "percent"),
    [
        ("qmark", ("?", "?"), "%"),
        ("numeric", (":1", ":2"), "%"),
        ("named", (":a", ":b"), "%"),
        ("format", ("%s", "%s"), "%%"),
        ("pyformat", ("%(a)s", "%(b)s"), "%%"),
    ],
)
def test_parameters_take_the_drivers_style_and_strings_casts_and_comments_are_left_alone(style, marks, percent):
    query = "-- it's :c\nSELECT x::text, ':d; 5%' FROM t WHERE a = :a AND b = :b"
    expected = f"SELECT x::text, ':d; 5{percent}' FROM t WHERE a = {marks[0]} AND b = {marks[1]}"
    assert _bindable(query, style) == (expected, ["a", "b"])


def test_another_driver_is_named_in_configuration_and_nothing_it_does_is_committed(source, database, monkeypatch):
    before = database.read_bytes()
    monkeypatch.setenv("DSN", dumps({"database": str(database), "check_same_thread": False}).decode())
    lines = (
        'kind = "sql"',
        'driver = "sqlite3"',
        'dsn_env = "DSN"',
        "setup = [\"DELETE FROM wages WHERE exact = '2'\"]",
    )
    ask = source(*lines, 'query = "SELECT exact FROM wages WHERE person = :person"')
    assert ask(person="b").fields == {"exact": "1"}
    assert database.read_bytes() == before


def test_a_drivers_error_text_is_not_recorded_since_it_may_hold_the_password(source, monkeypatch):
    def connect(dsn):
        raise ConnectionError(f"cannot reach {dsn}")

    monkeypatch.setitem(sys.modules, "leaky", types.SimpleNamespace(paramstyle="format", connect=connect))
    monkeypatch.setenv("DSN", "password=s3cret")
    answer = source('kind = "sql"', 'driver = "leaky"', 'dsn_env = "DSN"', 'query = "SELECT 1"', "retries = 0")()
    assert (answer.status, answer.detail) == ("unavailable", "the query failed: ConnectionError")
    assert b"s3cret" not in dumps(answer)


def test_the_sample_reservations_hold_a_booking_on_each_side_of_24_hours():
    calls = [SourceCall("reservations", {"reservation_id": key}, "R-1") for key in ("RES-RECENT", "RES-ECONOMY")]
    recent, older = (
        datetime.now(UTC) - datetime.fromisoformat(answer.fields["booked_at"])
        for answer in from_file(None).fetch(Need("Check", calls, 5000))
    )
    assert timedelta(0) < recent < timedelta(hours=24) < older


def test_a_list_is_bound_as_json_text_which_json_each_can_read(sql, database):
    ask = sql("SELECT count(*) AS n FROM wages WHERE person IN (SELECT value FROM json_each(:people))")
    assert [ask(people=people).fields for people in (["a", "b"], ["a') OR ('1"])] == [{"n": 3}, {"n": 0}]
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE later (x)")
    assert ask(people=["a"]).fields == {"n": 1}


def test_a_late_query_that_cannot_be_cancelled_is_abandoned_and_its_own_thread_closes_the_connection(
    source, monkeypatch
):
    """Closed under a running query, a driver written in C can crash the process."""
    threads, go_on, closed = {}, threading.Event(), threading.Event()

    def execute(*_):
        threads["queried"] = threading.current_thread()
        go_on.wait(30)

    def close():
        threads.setdefault("closed", threading.current_thread())
        closed.set()

    cursor = types.SimpleNamespace(execute=execute, fetchmany=lambda _: [], description=[], close=int)
    connection = types.SimpleNamespace(cursor=lambda: cursor, rollback=int, close=close)
    monkeypatch.setitem(sys.modules, "bare", types.SimpleNamespace(paramstyle="qmark", connect=lambda _: connection))
    monkeypatch.setenv("DSN", "any")
    ask = source('kind = "sql"', 'driver = "bare"', 'dsn_env = "DSN"', 'query = "SELECT 1"', "retries = 0")
    assert ask(budget_ms=200).status == "timeout"
    assert not closed.wait(0.1)
    go_on.set()
    assert closed.wait(10) and threads["closed"] is threads["queried"]
