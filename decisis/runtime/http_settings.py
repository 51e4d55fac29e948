"""The server's own settings."""

from pathlib import Path

from pydantic import Field, SecretStr

from infra.settings import EnvironmentSettings
from schemas.dialogue import TURN_TIMEOUT_MS


class HttpSettings(EnvironmentSettings):
    api_keys: SecretStr | None = None
    api_keys_file: Path | None = None
    http_deadline_ms: int = Field(TURN_TIMEOUT_MS, ge=1, le=TURN_TIMEOUT_MS)
    """The longest wait for a result. A tenant's `turn_timeout_ms` may shorten it."""
    http_accept_ms: int = Field(3000, ge=100, le=TURN_TIMEOUT_MS)
    """The longest wait for Kafka to take a request."""
    http_body_ms: int = Field(5000, ge=1, le=TURN_TIMEOUT_MS)
    """The longest wait for a request's body."""
    http_rate: float = Field(50, ge=0.001, allow_inf_nan=False)
    """Requests a second, for each key."""
    http_burst: int = Field(100, ge=1)
