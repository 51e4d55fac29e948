"""The logins, which the XML files of this folder define for the local stack and the compose file alike."""

from pathlib import Path

USERS_XML = Path(__file__).with_name("users.xml")
MORE_USERS_XML = tuple(Path(__file__).with_name(name) for name in ("eraser.xml", "analyst.xml"))
"""These go in `users.d`."""

ADMIN = "admin"
WRITER = "writer"
AUDITOR = "auditor"
RESTRICTED = "auditor_default"
ERASER = "eraser"
ANALYST = "analyst"

_OF_VIEWS = "SELECT, CREATE DATABASE, CREATE VIEW, DROP VIEW, ALTER TABLE"
GRANTS = {
    WRITER: {"*": "SELECT, INSERT"},
    AUDITOR: {"*": "SELECT"},
    ERASER: {
        **dict.fromkeys(("trace_log", "list_entries"), "SELECT, ALTER DELETE"),
        **dict.fromkeys(("stub_log", "system.parts", "system.detached_parts", "system.mutations"), "SELECT"),
    },
    ADMIN: {"*": f"{_OF_VIEWS}, INSERT, CREATE TABLE, SYSTEM CLEANUP"},
}
"""The least that each needs, by table."""

PASSWORD_VARIABLES = {
    ADMIN: "DECISIS_CLICKHOUSE_ADMIN_PASSWORD",
    WRITER: "DECISIS_CLICKHOUSE_WRITER_PASSWORD",
    AUDITOR: "DECISIS_CLICKHOUSE_AUDITOR_PASSWORD",
    RESTRICTED: "DECISIS_CLICKHOUSE_RESTRICTED_PASSWORD",
    ERASER: "DECISIS_CLICKHOUSE_ERASER_PASSWORD",
    ANALYST: "DECISIS_CLICKHOUSE_ANALYST_PASSWORD",
}
"""The server reads each login's password from its environment. Set them all: one that is unset is empty."""


def restricted_database(database: str) -> str:
    """Where the masked, one-tenant views of `database` stand. Restricted auditors can read nothing else."""
    return f"restricted_{database}"


def analysis_database(database: str) -> str:
    """Where the views that show no person stand. Analysts can read nothing else."""
    return f"analysis_{database}"


def masked_databases(database: str) -> tuple[str, str]:
    return restricted_database(database), analysis_database(database)


def grants_of(login: str, database: str) -> list[str]:
    """The least that it needs, each as it stands between `GRANT` and `TO`."""
    grants = [f"{what} ON {on}" if "." in on else f"{what} ON {database}.{on}" for on, what in GRANTS[login].items()]
    if login == ADMIN:
        grants += [*(f"{_OF_VIEWS} ON {masked}.*" for masked in masked_databases(database)), "TABLE ENGINE ON *"]
    return grants
