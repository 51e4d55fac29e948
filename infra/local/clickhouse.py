"""A local ClickHouse server, with the same logins and grants as the compose file."""

from collections.abc import Mapping
from pathlib import Path

from infra.clickhouse import access
from infra.local import software
from infra.local.files import write_private
from infra.local.processes import answers_http, python_module
from infra.local.service import Service
from infra.local.state import HOST

DATABASE = "decisis"

_FILES = {
    "config.xml": Path(__file__).with_name("clickhouse.xml"),
    "users.xml": access.USERS_XML,
    **{f"users.d/{path.name}": path for path in access.MORE_USERS_XML},
}


def addresses(port: int, passwords: Mapping[str, str]) -> dict[str, str]:
    """The settings for a server on this machine, given each login's password."""

    def url(login: str, database: str = DATABASE) -> str:
        return f"http://{login}:{passwords[login]}@{HOST}:{port}/{database}"

    return {
        "DECISIS_CLICKHOUSE_URL": url(access.WRITER),
        "DECISIS_CLICKHOUSE_AUDITOR_URL": url(access.AUDITOR),
        "DECISIS_CLICKHOUSE_ADMIN_URL": url(access.ADMIN),
        "DECISIS_CLICKHOUSE_ERASER_URL": url(access.ERASER),
        "DECISIS_CLICKHOUSE_ANALYST_URL": url(access.ANALYST, access.analysis_database(DATABASE)),
        "DECISIS_CLICKHOUSE_RESTRICTED_URL": url(access.RESTRICTED, access.restricted_database(DATABASE)),
    }


class ClickHouse(Service):
    def environment(self) -> dict[str, str]:
        return addresses(self.port, {login: self._password(login) for login in access.PASSWORD_VARIABLES})

    def process_environment(self) -> dict[str, str]:
        passwords = {variable: self._password(login) for login, variable in access.PASSWORD_VARIABLES.items()}
        return super().process_environment() | passwords | {"DECISIS_CLICKHOUSE_PORT": str(self.port)}

    def prepare(self) -> list[str]:
        for name, shipped in _FILES.items():
            write_private(self.folder / name, shipped.read_bytes())
        return python_module("infra.local.clickhouse_server", str(software.clickhouse()))

    def is_outdated(self) -> bool:
        """It reads its files, and so its logins, only as it starts."""
        given = ((self.folder / name, shipped) for name, shipped in _FILES.items())
        return any(not path.exists() or path.read_bytes() != shipped.read_bytes() for path, shipped in given)

    def answers(self) -> bool:
        login = {"X-ClickHouse-User": access.ADMIN, "X-ClickHouse-Key": self._password(access.ADMIN)}
        return answers_http(f"{HOST}:{self.port}", "/?query=SELECT+1", login)

    def _password(self, login: str) -> str:
        return self.state.password(f"clickhouse-{login}")
