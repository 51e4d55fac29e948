import subprocess
import sys

import pytest

import decisis
from decisis.cli.main import COMMANDS, build
from infra.variables import refuse_unknown
from schemas.errors import UsageError


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("DECISIS_REPLICATON", "DECISIS_REPLICATION"),
        ("DECISIS_REPLICATION_FACTOR", "DECISIS_REPLICATION"),
        ("DECISIS_KAFKA_BOOTSTRAP_SERVERS", "DECISIS_KAFKA"),
        ("DECISIS_API_KEY_FILE", "DECISIS_API_KEYS_FILE"),
        ("DECISIS_MONITOR_WINDOW", "DECISIS_MONITOR_WINDOW_SECONDS"),
        ("decisis_tenants_file", "DECISIS_TENANTS_FILE"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_nearest_and_without_its_value(monkeypatch, given, meant):
    monkeypatch.setenv(given, "s3cret")
    with pytest.raises(UsageError, match=rf"{given} is not a setting\. Did you mean {meant}\?") as refused:
        decisis.decide({})
    assert "s3cret" not in str(refused.value)


def test_every_unknown_name_is_given_at_once(monkeypatch):
    monkeypatch.setenv("DECISIS_ZZZ", "1")
    monkeypatch.setenv("DECISIS_PORT", "1")
    with pytest.raises(UsageError, match=r"DECISIS_PORT is not.*DECISIS_ZZZ is not"):
        refuse_unknown()


def test_every_command_stops(monkeypatch):
    monkeypatch.setenv("DECISIS_REPLICATON", "3")
    app = build(list(COMMANDS))
    for command in COMMANDS:
        with pytest.raises(UsageError, match="DECISIS_REPLICATON"):
            app([command, "--help"])


def test_the_variables_of_compose_the_tests_kubernetes_and_the_sources_pass(monkeypatch, tmp_path):
    (tmp_path / "sources.toml").write_text(
        'version = 1\n[sources.a]\nkind = "http"\nurl = "http://127.0.0.1"\ntoken_env = "DECISIS_WAGES_TOKEN"\n'
        'headers_env = { X-Key = "DECISIS_WAGES_KEY" }\n'
        '[sources.b]\nkind = "sql"\nquery = "SELECT 1"\ndriver = "sqlite3"\ndsn_env = "DECISIS_DSN"\n'
    )
    monkeypatch.setenv("DECISIS_SOURCES_FILE", str(tmp_path / "sources.toml"))
    monkeypatch.setenv("DECISIS_EMPTY", "")
    kubernetes = ("API_SERVICE_HOST", "API_SERVICE_PORT_HTTP", "API_PORT", "API_PORT_8000_TCP_ADDR")
    for name in ("GRAFANA_PORT", "TEST_EXAMPLES", "WAGES_TOKEN", "WAGES_KEY", "DSN", *kubernetes):
        monkeypatch.setenv(f"DECISIS_{name}", "1")
    refuse_unknown()
    monkeypatch.setenv("DECISIS_WAGE_TOKEN", "1")
    with pytest.raises(UsageError, match="Did you mean DECISIS_WAGES_TOKEN"):
        refuse_unknown()


def test_the_check_imports_nothing_slow(monkeypatch):
    monkeypatch.setenv("DECISIS_KAFKA", "127.0.0.1:1")
    program = "import sys, infra.variables as v; v.refuse_unknown(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pydantic", "infra.gateway"}.intersection(loaded)
