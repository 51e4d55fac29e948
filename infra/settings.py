"""Where the services are, and how to use them. `docs/settings.md` explains each setting."""

from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from infra import variables
from schemas.errors import UsageError

STACK_FILE = "stack.env"
"""In the home: the addresses and passwords of the running local stack. The environment wins over it."""

T = TypeVar("T")


def home() -> Path:
    return Path(variables.read("DECISIS_HOME") or "~/.local/share/decisis").expanduser().absolute()


class EnvironmentSettings(BaseSettings):
    """A group of `DECISIS_*` variables. `infra/variables.py` lists their names."""

    model_config = SettingsConfigDict(env_prefix=variables.PREFIX, env_ignore_empty=True, extra="ignore", frozen=True)

    @classmethod
    def load(cls) -> Self:
        try:
            return cls(_env_file=home() / STACK_FILE)
        except ValidationError as error:
            faults = (f"DECISIS_{'_'.join(map(str, e['loc'])).upper()}: {e['msg']}" for e in error.errors())
            raise UsageError("; ".join(faults)) from None


class Settings(EnvironmentSettings):
    home: Path = Field(default_factory=home)
    namespace: str = Field("decisis", pattern=r"^[a-z][a-z0-9_]{0,62}$")
    """The prefix of topics, consumer groups, transactional ids and Redis keys."""

    kafka: str | None = None
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    kafka_sasl_username: str | None = None
    kafka_sasl_password: SecretStr | None = None
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_key_password: SecretStr | None = None
    kafka_in_memory: bool = False
    """The broker is librdkafka's in-memory one, which has no topic administration. Only the demo sets it."""
    partitions: int = Field(4, ge=1)
    replication: int | None = Field(None, ge=1)
    """Unset, it is taken from the cluster."""
    retention_days: int = Field(14, ge=1)

    redis_url: SecretStr | None = None
    redis_ca_file: Path | None = None
    closed_ttl_seconds: int = Field(24 * 3600, ge=1)

    clickhouse_url: SecretStr | None = None
    clickhouse_auditor_url: SecretStr | None = None
    clickhouse_admin_url: SecretStr | None = None
    clickhouse_ca_file: Path | None = None
    clickhouse_cluster: str | None = Field(None, pattern=r"^\w+$")

    batch_size: int = Field(1000, ge=1)
    batch_wait_ms: int = Field(5, ge=0)
    session_timeout_ms: int = Field(10_000, ge=1000)
    transaction_timeout_ms: int = Field(30_000, ge=2000)

    sweep_seconds: float = Field(10, gt=0)
    overdue_seconds: float = Field(60, ge=0)
    redrives: int = Field(3, ge=0)
    checkpoint_seconds: float = Field(60, gt=0)

    health_host: str = "127.0.0.1"
    health_port: int = Field(0, ge=0, le=65535)
    stall_seconds: float = Field(120, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"


def required(value: T | None, variable: str) -> T:
    if value is None:
        raise UsageError(f"{variable} is not set and no local stack is running. Run `decisis up`, or set it.")
    return value
