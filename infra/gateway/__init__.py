"""The policy data gateway: the only way by which rules reach the outside. `docs/gateway.md` is its manual."""

from pathlib import Path

from infra.gateway.config import read_sources
from infra.gateway.gateway import Gateway
from infra.settings import Places

__all__ = ["Gateway", "from_environment", "from_file"]

_SHIPPED = Path(__file__).parent / "shipped" / "sources.toml"


def from_file(path: Path | None) -> Gateway:
    """The shipped sources and those of `path`, which replace any of the same name. Raises `UsageError`."""
    return Gateway(read_sources(_SHIPPED) | (read_sources(path) if path else {}))


def from_environment() -> Gateway:
    return from_file(Places.load().sources_file)
