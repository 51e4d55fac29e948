import subprocess
import sys

import pytest

from infra.gateway import from_environment, from_file
from schemas.errors import UsageError
from schemas.outside import Need, SourceCall

HTTP = ('kind = "http"', 'url = "https://wages.example"')


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['url = "https://wages.example"'], "`kind` must be"),
        (['kind = "http"'], "missing required field `url`"),
        ([*HTTP, "timeout = 5"], "unknown field `timeout`"),
        ([*HTTP, "retries = 99"], "<= 5 - at `retries`"),
        ([*HTTP, 'optional = ["a"]'], "not in `fields`"),
        ([*HTTP, 'path = "@{host}"'], "`path` must look like"),
        ([*HTTP, 'token_env = "UNSET_TOKEN"'], "UNSET_TOKEN is not set"),
        ([*HTTP, 'headers = { A = "b\\nc" }'], "the header 'A'"),
        ([*HTTP, 'ca_file = "absent.pem"'], "cannot be loaded"),
        (['kind = "http"', 'url = "https://{region}.example"'], "`url`"),
        (['kind = "http"', 'url = "ftp://wages.example"'], "fixed http"),
        (['kind = "http"', 'url = "https://me:s3cret@wages.example"'], "basic_env"),
        (['kind = "sql"', 'query = "SELECT 1"'], "exactly one of"),
        (['kind = "sql"', 'query = "SELECT 1"', 'database = "absent.db"'], "does not exist"),
        (['kind = "sql"', 'query = "SELECT 1"', 'driver = "absent"', 'dsn_env = "A"'], "not installed"),
        (['kind = "table"', 'file = "absent.csv"'], "cannot be read"),
        (['kind = "table"', "file = 7"], "Expected a path"),
    ],
)
def test_a_faulty_source_is_refused_with_the_cause(source, lines, message):
    with pytest.raises(UsageError, match=message) as refusal:
        source(*lines)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("=", "not TOML"),
        ("version = 2", "version = 1"),
        ("version = 1\n[source.a]", "`source`"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, text, message):
    if text:
        (tmp_path / "sources.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        from_file(tmp_path / "sources.toml")


def test_the_named_file_adds_to_the_shipped_sources_and_may_replace_one(tmp_path, monkeypatch):
    (tmp_path / "own.sql").write_text("CREATE TABLE t AS SELECT 'first' AS cabin")
    (tmp_path / "sources.toml").write_text(
        'version = 1\n[sources.reservations]\nkind = "sql"\nscript = "own.sql"\nquery = "SELECT cabin FROM t"'
    )
    monkeypatch.setenv("DECISIS_SOURCES_FILE", str(tmp_path / "sources.toml"))
    poverty = SourceCall("poverty_guidelines", {"as_of": "2026-01-01", "area": "alaska"}, "R-1")
    own, shipped = from_environment().fetch(Need("Check", [SourceCall("reservations", {}, "R-1"), poverty], 5000))
    assert (own.fields, shipped.status) == ({"cabin": "first"}, "ok")


def test_httpx_is_not_imported_without_an_http_source():
    code = "import sys, infra.gateway; infra.gateway.from_environment(); sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
