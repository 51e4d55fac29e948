"""Making an API key. It counts once an operator adds its hash to the server's settings."""

from decisis.operations.access import Actor, Permission, authorize
from decisis.runtime.api_keys import Key, new_key
from decisis.runtime.wiring import LocalPorts


def make_key(actor: Actor, tenant: str) -> tuple[str, Key]:
    authorize(actor, Permission.HOST, tenant)
    secret, key = new_key(tenant)
    LocalPorts().check_tenant(key.tenant)
    return secret, key
