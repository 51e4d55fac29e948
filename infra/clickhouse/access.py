"""The logins, which `users.xml` and `eraser.xml` define for the local stack and the compose file alike."""

from pathlib import Path

USERS_XML = Path(__file__).with_name("users.xml")
ERASER_XML = Path(__file__).with_name("eraser.xml")

ADMIN = "admin"
WRITER = "writer"
AUDITOR = "auditor"
RESTRICTED = "auditor_default"
ERASER = "eraser"

PASSWORD_VARIABLES = {
    ADMIN: "DECISIS_CLICKHOUSE_ADMIN_PASSWORD",
    WRITER: "DECISIS_CLICKHOUSE_WRITER_PASSWORD",
    AUDITOR: "DECISIS_CLICKHOUSE_AUDITOR_PASSWORD",
    RESTRICTED: "DECISIS_CLICKHOUSE_RESTRICTED_PASSWORD",
    ERASER: "DECISIS_CLICKHOUSE_ERASER_PASSWORD",
}
"""The server reads each login's password from its environment. Set them all: one that is unset is empty."""


def restricted_database(database: str) -> str:
    """Where the masked, one-tenant views of `database` stand. Restricted auditors can read nothing else."""
    return f"restricted_{database}"
