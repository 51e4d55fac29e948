"""Every `DECISIS_*` variable, in groups that are read when they are needed. `docs/settings.md` explains them.

A field `batch_size` is the variable `DECISIS_BATCH_SIZE`. Every command imports this module, so it must stay light.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, structs

from schemas.dialogue import TURN_TIMEOUT_MS
from schemas.errors import UsageError

PREFIX = "DECISIS_"
STACK_FILE = "stack.env"
"""In the home: the addresses and passwords of the running local stack. The environment wins over it."""
FROM_FILE = "_FILE"
"""After the name of a variable that holds a secret: the variable that names a file with that secret."""
_LONGEST_SECRET = 65_536

T = TypeVar("T")
Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0)]
SaslMechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI"]


class Secret:
    """Text that must reach no log and no error message."""

    def __init__(self, text: str) -> None:
        self._text = text

    def get_secret_value(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return "**********"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._text == other._text


class HttpAddress(Secret):
    """It may hold a password."""

    def __init__(self, text: str) -> None:
        super().__init__(text.strip())
        try:
            parts = urlsplit(self._text)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise ValueError("Expected an address of the form http[s]://[user:password@]host[:port]")


def variable(name: str) -> str:
    return PREFIX + name.upper()


def secret_in(source: Mapping[str, str], name: str) -> str:
    """The variable's text, or that of the file which `NAME_FILE` names. Empty if neither is set."""
    text, path = source.get(name, ""), source.get(name + FROM_FILE, "").strip()
    if path and text.strip():
        raise UsageError(f"Both {name} and {name}{FROM_FILE} are set. Unset one of them.")
    return read_secret(Path(path), name + FROM_FILE) if path else text


def read_secret(path: Path, named_by: str) -> str:
    """Without the line end. An error does not show the path, which may be the secret, put in the wrong variable."""
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig", newline="") as file:
            text = file.read(_LONGEST_SECRET + 1)
    except OSError as error:
        raise UsageError(f"{named_by} names a file that cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text or len(text) > _LONGEST_SECRET or not text.strip():
        raise UsageError(f"{named_by} must name a file that holds the secret: UTF-8 text, not empty, up to 64 KiB.")
    return text.rstrip("\r\n")


def _from_text(kind: type, value: Any) -> Any:
    if kind is Path:
        return Path(os.path.expanduser(value))
    return value if isinstance(value, kind) else kind(value)


class EnvironmentSettings(msgspec.Struct, frozen=True):
    """Values may be given as text. `UsageError` names every wrong one, and shows none."""

    def __post_init__(self) -> None:
        faults = []
        for each in structs.fields(self):
            try:
                value = msgspec.convert(getattr(self, each.name), each.type, strict=False, dec_hook=_from_text)
                structs.force_setattr(self, each.name, value)
            except msgspec.ValidationError as error:
                choices = get_origin(each.type) is Literal and f"Expected one of {', '.join(get_args(each.type))}"
                faults.append(f"{variable(each.name)}: {choices or str(error).replace('`str`', 'text')}")
        if faults:
            raise UsageError("; ".join(faults))

    @classmethod
    def load(cls) -> Self:
        return cls.of(os.environ)

    @classmethod
    def of(cls, *sources: Mapping[str, str]) -> Self:
        """A later source wins. An empty variable is an unset one. Only a secret keeps the spaces around it."""
        given: dict[str, Any] = {}
        secrets = cls.secret_variables()
        for each in structs.fields(cls):
            name = variable(each.name)
            for source in sources:
                if (text := secret_in(source, name) if name in secrets else source.get(name, "")).strip():
                    given[each.name] = text if Secret in get_args(each.type) else text.strip()
        return cls(**given)

    @classmethod
    def secret_variables(cls) -> set[str]:
        """Those that `secret_in` reads. A secret with a `_file` field beside it has a file of its own format."""
        return {
            variable(each.name)
            for each in structs.fields(cls)
            if {Secret, HttpAddress} & set(get_args(each.type)) and f"{each.name}_file" not in cls.__struct_fields__
        }

    def replace(self, **changes: Any) -> Self:
        return type(self)(**structs.asdict(self) | changes)

    def variables(self) -> dict[str, str]:
        """The environment that gives these settings, with its secrets in the clear."""
        return {
            variable(name): value.get_secret_value() if isinstance(value, Secret) else str(value)
            for name, value in structs.asdict(self).items()
            if value is not None
        }


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "decisis")


class Places(EnvironmentSettings, frozen=True):
    home: Path = Path("~/.local/share/decisis")
    tenants_file: Path | None = None
    sources_file: Path | None = None
    cache: Path = msgspec.field(default_factory=_default_cache)
    conda_channel: str = "conda-forge"
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"


def home() -> Path:
    return Places.load().home.absolute()


def stack_variables(folder: Path) -> dict[str, str]:
    """What the `stack.env` of that home holds, if it has one."""
    if not (folder / STACK_FILE).is_file():
        return {}
    return dict(line.split("=", 1) for line in (folder / STACK_FILE).read_text().splitlines() if "=" in line)


class Settings(EnvironmentSettings, frozen=True):
    """Where the servers are, and how the workers use them."""

    home: Path = msgspec.field(default_factory=home)
    namespace: Annotated[str, Meta(pattern=r"^[a-z][a-z0-9_]{0,62}$")] = "decisis"
    """The prefix of topics, consumer groups, transactional ids and Redis keys."""

    kafka: str | None = None
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: SaslMechanism = "SCRAM-SHA-512"
    kafka_sasl_username: str | None = None
    kafka_sasl_password: Secret | None = None
    kafka_oauth_token_url: HttpAddress | None = None
    kafka_oauth_client_id: str | None = None
    kafka_oauth_client_secret: Secret | None = None
    kafka_oauth_scope: str | None = None
    kafka_oauth_token_file: Path | None = None
    kafka_oauth_extensions: Annotated[str, Meta(pattern=r"^([A-Za-z]+=[!-+\--~]+(, *|$))+$")] | None = None
    kafka_aws_region: Annotated[str, Meta(pattern=r"^[a-z0-9-]+$")] | None = None
    kafka_kerberos_service: str | None = None
    kafka_kerberos_principal: str | None = None
    kafka_kerberos_keytab: Path | None = None
    kafka_options: Secret | None = None
    kafka_ca_file: Path | None = None
    kafka_cert_file: Path | None = None
    kafka_key_file: Path | None = None
    kafka_key_password: Secret | None = None
    partitions: Count = 4
    replication: Count | None = None
    """Unset, it is taken from the cluster."""
    retention_days: Count = 14

    redis_url: Secret | None = None
    redis_ca_file: Path | None = None
    closed_ttl_seconds: Count = 24 * 3600

    clickhouse_url: Secret | None = None
    clickhouse_auditor_url: Secret | None = None
    clickhouse_admin_url: Secret | None = None
    clickhouse_eraser_url: Secret | None = None
    clickhouse_ca_file: Path | None = None
    clickhouse_cluster: Annotated[str, Meta(pattern=r"^\w+$")] | None = None

    batch_size: Count = 1000
    batch_wait_ms: Annotated[int, Meta(ge=0)] = 5
    session_timeout_ms: Annotated[int, Meta(ge=1000)] = 10_000
    transaction_timeout_ms: Annotated[int, Meta(ge=2000)] = 30_000

    sweep_seconds: Seconds = 10
    overdue_seconds: Annotated[float, Meta(ge=0)] = 60
    redrives: Annotated[int, Meta(ge=0)] = 3
    checkpoint_seconds: Seconds = 60

    health_host: str = "127.0.0.1"
    health_port: Annotated[int, Meta(ge=0, le=65535)] = 0
    stall_seconds: Seconds = 120
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def load(cls) -> Self:
        return cls.of(stack_variables(home()), os.environ)


class IntakeSettings(EnvironmentSettings, frozen=True):
    returned_headers: str = "correlation-id,correlation_id,correlationId,x-correlation-id,kafka_correlationId,ce_id"
    """The headers of a request that come back on its result, besides `traceparent`."""
    schema_registry_url: HttpAddress | None = None
    schema_registry_username: str | None = None
    schema_registry_password: Secret | None = None
    schema_registry_ca_file: Path | None = None


class SizeSettings(EnvironmentSettings, frozen=True):
    """They hold with no servers too, so that `decide` refuses what the workers would."""

    message_bytes: Annotated[int, Meta(ge=4 << 20, le=32 << 20)] = 8 << 20
    """The largest message on any topic that Decisis itself writes. Managed services allow no more than the default."""

    @property
    def envelope_bytes(self) -> int:
        """An envelope's trace repeats its reply and is escaped once more, and must still fit in a message."""
        return self.message_bytes // 4

    @property
    def document_bytes(self) -> int:
        """A document is one message, with room for its wrapping."""
        return self.message_bytes - 65_536


class HttpSettings(EnvironmentSettings, frozen=True):
    api_keys: Secret | None = None
    api_keys_file: Path | None = None
    http_deadline_ms: Annotated[int, Meta(ge=1, le=TURN_TIMEOUT_MS)] = TURN_TIMEOUT_MS
    """The longest wait for a result. A tenant's `turn_timeout_ms` may shorten it."""
    http_accept_ms: Annotated[int, Meta(ge=100, le=TURN_TIMEOUT_MS)] = 3000
    """The longest wait for Kafka to take a request."""
    http_body_ms: Annotated[int, Meta(ge=1, le=TURN_TIMEOUT_MS)] = 5000
    """The longest wait for a request's body."""
    http_rate: Annotated[float, Meta(ge=0.001, le=1e15)] = 50
    """Requests a second, for each key."""
    http_burst: Count = 100


class IdentitySettings(EnvironmentSettings, frozen=True):
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: Secret | None = None
    oidc_scopes: str = "openid email profile"
    oidc_audience: str | None = None
    """What an access token must name in `aud`. Unset, none is accepted."""
    oidc_roles_claim: str = "decisis_roles"
    roles_file: Path | None = None
    public_url: Annotated[str, Meta(pattern=r"^https?://[^/?#@]+/?$")] | None = None
    """The server's address as browsers see it, with no path."""
    session_seconds: Annotated[float, Meta(gt=0, le=7 * 86_400)] = 8 * 3600
    session_idle_seconds: Seconds = 1800


class ClientSettings(EnvironmentSettings, frozen=True):
    mcp_key: Secret | None = None
    """The API key with which `decisis mcp` calls `decisis serve`."""


class ModelSettings(EnvironmentSettings, frozen=True):
    model_url: HttpAddress | None = None
    model: str = "default"
    model_api_key: Secret | None = None


class ProxySettings(EnvironmentSettings, frozen=True):
    """A client that carries a password or an applicant's facts uses a proxy only if a setting of its own names one."""

    clickhouse_proxy: HttpAddress | None = None
    kafka_oauth_proxy: HttpAddress | None = None
    model_proxy: HttpAddress | None = None
    oidc_proxy: HttpAddress | None = None
    schema_registry_proxy: HttpAddress | None = None


class KeySettings(EnvironmentSettings, frozen=True):
    signing_key_file: Path | None = None
    public_key_file: Path | None = None
    backup_key_file: Path | None = None


class MonitorSettings(EnvironmentSettings, frozen=True):
    monitor_window_seconds: Annotated[int, Meta(ge=1, le=3600)] = 300
    monitor_exact_seconds: Seconds = 60


class ReplaySettings(EnvironmentSettings, frozen=True):
    park_after: Count = 3
    """How many failed replays park a letter."""


class SupervisionSettings(EnvironmentSettings, frozen=True):
    processes: str = "1"
    """Processes per stage: `2`, or `rule-evaluate=4,recorder=2`, or both, as in `2,rule-evaluate=4`."""


def revealed(secret: Secret | None) -> str | None:
    return secret.get_secret_value() if secret else None


def required(value: T | None, variable: str) -> T:
    if value is None:
        raise UsageError(f"{variable} is not set and no local stack is running. Run `decisis up`, or set it.")
    return value
