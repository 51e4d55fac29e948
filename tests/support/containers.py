"""The compose file's Kafka, Redis and ClickHouse, started by testcontainers for DECISIS_TEST_STACK=containers."""

import secrets
import subprocess
from pathlib import Path

from infra.clickhouse import access
from infra.local.clickhouse import addresses
from infra.local.files import write_private
from infra.local.state import HOST, State
from tests.support.services import unavailable

REPOSITORY = Path(__file__).parents[2]
SERVERS = ("kafka", "redis", "clickhouse")
PASSWORDS = (*access.PASSWORD_VARIABLES.values(), "DECISIS_REDIS_PASSWORD", "DECISIS_GRAFANA_PASSWORD")


def compose_variables(folder):
    """A compose project of its own, with new passwords and free ports."""
    state = State(folder)
    return {
        "COMPOSE_PROJECT_NAME": f"decisis-test-{secrets.token_hex(4)}",
        **{name: state.password(name) for name in PASSWORDS},
        **{f"DECISIS_{server.upper()}_PORT": str(state.port(server)) for server in SERVERS},
    }


def host_environment(variables):
    """The settings with which a process on the host reaches that project."""
    passwords = {login: variables[name] for login, name in access.PASSWORD_VARIABLES.items()}
    redis = f"redis://:{variables['DECISIS_REDIS_PASSWORD']}@{HOST}:{variables['DECISIS_REDIS_PORT']}/0"
    return {
        "DECISIS_KAFKA": f"{HOST}:{variables['DECISIS_KAFKA_PORT']}",
        "DECISIS_REDIS_URL": redis,
        **addresses(int(variables["DECISIS_CLICKHOUSE_PORT"]), passwords),
    }


def start_containers(folder, at_the_end):
    from testcontainers.compose import DockerCompose

    try:
        subprocess.run(["docker", "info"], capture_output=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        unavailable("DECISIS_TEST_STACK=containers needs a Docker engine, and `docker info` found none.")
    variables = compose_variables(folder)
    write_private(folder / "compose.env", "".join(f"{name}={value}\n" for name, value in variables.items()))
    project = {
        "context": REPOSITORY,
        "compose_file_name": "docker-compose.yml",
        "env_file": str(folder / "compose.env"),
    }
    at_the_end(DockerCompose(**project).stop)
    DockerCompose(**project, services=list(SERVERS)).start()
    return host_environment(variables)
