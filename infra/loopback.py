"""Whether an address stays on this machine."""

import ipaddress


def is_loopback(host: str) -> bool:
    """By its spelling alone: where another name leads is up to whoever runs its DNS."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
