"""A client that carries a password or an applicant's facts uses a proxy only if a setting of its own names one."""

from urllib.parse import urlsplit

from infra import variables
from schemas.errors import UsageError


def is_http_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def proxy_in(variable: variables.Direct) -> str | None:
    url = (variables.read(variable) or "").strip()
    if url and not is_http_address(url):
        raise UsageError(f"{variable} must have the form http[s]://[user:password@]host:port.")
    return url or None
