"""Restricted auditors' logins on the local stack, whose server reads its users from files, and only as it starts."""

import hashlib
import re
import secrets
from pathlib import Path

from decisis.operations.access import Actor, Permission, authorize
from infra.clickhouse import access
from infra.local.clickhouse import DATABASE, ClickHouse
from infra.local.files import locked, write_private
from infra.local.stack import LocalStack
from infra.local.state import HOST
from infra.settings import Settings
from schemas.errors import UsageError

_LOGIN = """<clickhouse><users><{login} replace="replace">
    <password_sha256_hex>{digest}</password_sha256_hex>
    <networks><ip>::/0</ip></networks>
    <profile>restricted</profile>
    <grants><query>GRANT SELECT ON {database}.*</query></grants>
</{login}></users></clickhouse>
"""


def add_login(actor: Actor, settings: Settings, tenant: str) -> str:
    """Returns its URL. The password is kept only as a hash, and a second call replaces it."""
    authorize(actor, Permission.HOST)
    server, path = _place(settings, tenant)
    login, password, database = path.stem, secrets.token_urlsafe(24), access.restricted_database(DATABASE)
    digest = hashlib.sha256(password.encode()).hexdigest()
    write_private(path, _LOGIN.format(login=login, digest=digest, database=database))
    _restart(server, settings.home)
    return f"http://{login}:{password}@{HOST}:{server.port}/{database}"


def remove_login(actor: Actor, settings: Settings, tenant: str) -> None:
    authorize(actor, Permission.HOST)
    server, path = _place(settings, tenant)
    if not path.exists():
        raise UsageError(f"No login was added for the tenant {tenant!r}.")
    path.unlink()
    _restart(server, settings.home)


def _place(settings: Settings, tenant: str) -> tuple[ClickHouse, Path]:
    if not re.fullmatch(r"[\w-]{1,200}", tenant, re.ASCII):
        raise UsageError("Here a login can be made only for a tenant named with letters, digits, _ and -.")
    server, admin = LocalStack(settings.home).clickhouse, settings.clickhouse_admin_url
    if (
        admin is None
        or not server.pid
        or admin.get_secret_value() != server.environment()["DECISIS_CLICKHOUSE_ADMIN_URL"]
    ):
        raise UsageError("This needs the local stack: run `decisis up`. For another server, docs/audit.md has the SQL.")
    return server, server.folder / "users.d" / f"auditor_{tenant}.xml"


def _restart(server: ClickHouse, home: Path) -> None:
    """Workers hold their position meanwhile, as in any outage."""
    with locked(home / "run" / "services.lock"):
        server.stop()
        server.start()
