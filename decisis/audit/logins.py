"""Restricted auditors' logins on the local stack, whose server takes its users from files alone."""

import hashlib
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from infra.clickhouse import access
from infra.clickhouse.client import Client
from infra.local.files import write_private
from infra.settings import Settings, required
from schemas.errors import UsageError

_LOGIN = """<clickhouse><users><{login} replace="replace">
    <password_sha256_hex>{digest}</password_sha256_hex>
    <networks><ip>::/0</ip></networks>
    <profile>restricted</profile>
    <grants><query>GRANT SELECT ON {database}.*</query></grants>
</{login}></users></clickhouse>
"""


def add_login(settings: Settings, tenant: str) -> str:
    """Returns its URL. The password is kept only as a hash, and a second call replaces it."""
    url, admin, path = _place(settings, tenant)
    login, password, database = path.stem, secrets.token_urlsafe(24), access.restricted_database(admin.database)
    digest = hashlib.sha256(password.encode()).hexdigest()
    write_private(path, _LOGIN.format(login=login, digest=digest, database=database))
    admin.command("SYSTEM RELOAD USERS")
    parts = urlsplit(url)
    granted = f"{parts.scheme}://{login}:{password}@{parts.netloc.rpartition('@')[2]}/{database}"
    try:
        Client(granted, settings.clickhouse_ca_file).rows("SELECT 1")
    except UsageError:
        path.unlink()
        raise _not_local() from None
    return granted


def remove_login(settings: Settings, tenant: str) -> None:
    _, admin, path = _place(settings, tenant)
    if not path.exists():
        raise UsageError(f"No login was added for the tenant {tenant!r}.")
    path.unlink()
    admin.command("SYSTEM RELOAD USERS")


def _place(settings: Settings, tenant: str) -> tuple[str, Client, Path]:
    if not re.fullmatch(r"[\w-]+", tenant, re.ASCII):
        raise UsageError("Here a login can be made only for a tenant named with letters, digits, _ and -.")
    folder = settings.home / "clickhouse"
    if not (folder / access.USERS_XML.name).exists():
        raise _not_local()
    url = required(settings.clickhouse_admin_url, "DECISIS_CLICKHOUSE_ADMIN_URL").get_secret_value()
    return url, Client(url, settings.clickhouse_ca_file), folder / "users.d" / f"auditor_{tenant}.xml"


def _not_local() -> UsageError:
    return UsageError("This makes logins on the local stack only. For another server, docs/audit.md has the SQL.")
