"""Whether an address stays on this machine."""

import ipaddress

from schemas.errors import UsageError


def is_loopback(host: str) -> bool:
    """By its spelling alone: where another name leads is up to whoever runs its DNS."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def private_address(address: str, what: str) -> str:
    """Tokens and cookies must not cross a network in the clear."""
    import httpx

    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if not ((url.scheme == "https" and url.host) or (url.scheme == "http" and is_loopback(url.host))):
        raise UsageError(f"{what} must begin with https://. Only a loopback address may use http://.")
    return address
