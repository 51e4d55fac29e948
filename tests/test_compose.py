"""The compose file, as far as it can be checked with no Docker engine."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer
import yaml

from decisis.cli.main import build
from infra.clickhouse import access
from infra.local.kafka import Broker
from infra.local.software import KAFKA_VERSION
from infra.local.state import State
from infra.settings import Settings
from tests.support import programs
from tests.support.containers import PASSWORDS, REPOSITORY, SERVERS, compose_variables, host_environment
from tests.support.deployed import compose_in

COMPOSE = yaml.safe_load((REPOSITORY / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]
OURS = {name: service for name, service in SERVICES.items() if service["image"] == "decisis:local"}
ONE_SHOT = {"check-passwords", "check-keys", "migrate", "cli"}


@pytest.fixture(scope="module")
def resolve():
    """Docker Compose's own reading of the file. It needs no engine."""
    program = programs.compose()

    def config(variables):
        command = [*program, "--env-file", os.devnull, "--profile", "tools", "config", "--format", "json"]
        done = subprocess.run(command, cwd=REPOSITORY, env=os.environ | variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return config


def test_compose_accepts_the_file_in_a_fresh_clone(resolve):
    assert resolve({})["services"].keys() == SERVICES.keys()


def test_the_container_fixture_points_at_what_compose_would_start(resolve, tmp_path):
    variables = compose_variables(tmp_path)
    resolved, host = resolve(variables), host_environment(variables)
    services = resolved["services"]
    assert resolved["name"] == variables["COMPOSE_PROJECT_NAME"]
    assert f"HOST://{host['DECISIS_KAFKA']}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    for server, name in (("redis", "DECISIS_REDIS_URL"), ("clickhouse", "DECISIS_CLICKHOUSE_ADMIN_URL")):
        inside, outside = urlsplit(services["migrate"]["environment"][name]), urlsplit(host[name])
        (port,) = services[server]["ports"]
        assert (inside.hostname, inside.port, outside.port) == (server, port["target"], int(port["published"]))
        assert (inside.username, inside.password, inside.path) == (outside.username, outside.password, outside.path)


@pytest.mark.parametrize("name", OURS)
def test_each_service_runs_a_command_that_the_cli_accepts(name):
    command, *arguments = OURS[name]["command"]
    parsed = typer.main.get_command(build([command])).commands[command].make_context(command, arguments)
    assert not parsed.args


def test_each_variable_given_to_decisis_is_a_setting():
    given = {variable for service in OURS.values() for variable in service["environment"]}
    assert given <= {f"DECISIS_{name.upper()}" for name in Settings.__struct_fields__}


def test_only_migrations_get_the_administrators_login():
    assert [name for name, service in OURS.items() if "ADMIN" in json.dumps(service)] == ["migrate"]


def test_clickhouse_has_the_local_stacks_logins_and_all_their_passwords():
    clickhouse = SERVICES["clickhouse"]
    assert f"./{access.USERS_XML.relative_to(REPOSITORY)}:/etc/clickhouse-server/users.xml:ro" in clickhouse["volumes"]
    assert set(re.findall(r'from_env="(\w+)"', access.USERS_XML.read_text())) <= clickhouse["environment"].keys()


def test_kafka_has_the_local_stacks_version_and_transaction_settings(tmp_path):
    assert SERVICES["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    for key, value in Broker(1, 1, tmp_path, State(tmp_path)).configuration().items():
        if key.startswith(("auto.", "group.", "offsets.", "transaction.", "share.")):
            assert SERVICES["kafka"]["environment"][f"KAFKA_{key.upper().replace('.', '_')}"] == str(value)


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports
    assert [port for port in ports if not port.startswith("127.0.0.1:")] == []


def test_every_lasting_service_has_a_health_check_and_restarts():
    for name in SERVICES.keys() - ONE_SHOT:
        assert SERVICES[name]["healthcheck"]["test"], name
        assert SERVICES[name]["restart"] == "unless-stopped", name


def test_each_server_keeps_its_data_in_a_volume():
    for name in SERVERS:
        assert name in COMPOSE["volumes"]
        assert any(mount.startswith(f"{name}:") for mount in SERVICES[name]["volumes"])


@pytest.mark.parametrize("name", [name for name, service in SERVICES.items() if "./" in str(service.get("volumes"))])
def test_mounted_files_exist(name):
    mounted = [REPOSITORY / mount.partition(":")[0] for mount in SERVICES[name]["volumes"] if mount.startswith("./")]
    assert [path for path in mounted if not path.exists()] == []


def mounted_file(service, inside):
    """The repository's file that a container finds at this path."""
    for source, target, *_ in (mount.split(":") for mount in SERVICES[service]["volumes"]):
        if source.startswith("./") and Path(inside).is_relative_to(target):
            return REPOSITORY / source / Path(inside).relative_to(target)
    raise AssertionError(f"{service} has nothing at {inside}")


def test_prometheus_loads_the_rules_and_scrapes_every_worker():
    config = yaml.safe_load(mounted_file("prometheus", "/etc/prometheus/prometheus.yml").read_text())
    assert [mounted_file("prometheus", f"/etc/prometheus/{name}").is_file() for name in config["rule_files"]] == [True]
    ((discovery,),) = (job["dns_sd_configs"] for job in config["scrape_configs"])
    for name in discovery["names"]:
        given = SERVICES[name]["environment"]
        assert (given["DECISIS_HEALTH_HOST"], given["DECISIS_HEALTH_PORT"]) == ("0.0.0.0", str(discovery["port"]))


def test_grafana_finds_prometheus_and_the_dashboard():
    def provisioned(kind, key):
        (file,) = mounted_file("grafana", f"/etc/grafana/provisioning/{kind}").iterdir()
        (entry,) = yaml.safe_load(file.read_text())[key]
        return entry

    source, provider = provisioned("datasources", "datasources"), provisioned("dashboards", "providers")
    address = urlsplit(source["url"])
    assert SERVICES[address.hostname]["ports"][0].endswith(f":{address.port}")
    (dashboard,) = mounted_file("grafana", provider["options"]["path"]).iterdir()
    panels = [panel for panel in json.loads(dashboard.read_text())["panels"] if panel["type"] != "row"]
    assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}


@pytest.mark.parametrize("password", ["", "short", "has/a@character:that-breaks-a-url"])
def test_no_server_starts_with_a_missing_or_unusable_password(password):
    check = SERVICES["check-passwords"]
    assert check["environment"].keys() == set(PASSWORDS)
    assert all("check-passwords" in SERVICES[name]["depends_on"] for name in ("redis", "clickhouse", "grafana"))
    command = [part.replace("$$", "$") for part in check["entrypoint"]]
    good = os.environ | dict.fromkeys(PASSWORDS, "0123456789abcdef")
    assert subprocess.run(command, env=good).returncode == 0
    refused = subprocess.run(command, env=good | {PASSWORDS[1]: password}, capture_output=True, text=True)
    assert refused.returncode == 1
    assert refused.stderr.endswith(f": {PASSWORDS[1]}\n")


@pytest.mark.parametrize(("settings", "code"), [("", 1), ("DECISIS_API_KEYS=", 1), ("DECISIS_API_KEYS=a=b", 0)])
def test_serve_is_not_started_without_keys(tmp_path, settings, code):
    (tmp_path / ".env.settings").write_text(settings)
    services = compose_in(tmp_path)
    check = services["check-keys"]
    assert services["serve"]["depends_on"]["check-keys"]["condition"] == "service_completed_successfully"
    command = [part.replace("$$", "$") for part in check["entrypoint"]]
    done = subprocess.run(command, env=check.get("environment", {}), capture_output=True, text=True)
    assert (done.returncode, "DECISIS_API_KEYS" in done.stderr) == (code, bool(code))


def test_the_image_is_built_from_the_packages_alone_and_does_not_run_as_root():
    admitted = {line[1:] for line in (REPOSITORY / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    wheel = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert admitted == {*wheel["packages"], "LICENSE", "README.md", "constraints.txt", "pyproject.toml"}
    assert re.findall(r"^USER (\d+)$", (REPOSITORY / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
