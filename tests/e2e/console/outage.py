"""A second server of the running system, for which ClickHouse is down."""

from contextlib import contextmanager

from infra.settings import Secret
from tests.support.loopback import closed_address
from tests.support.serving import serving
from tests.support.staff import signed_in


@contextmanager
def without_clickhouse(system, actor):
    """A client that is signed in to it."""
    with closed_address() as silent:
        nowhere = Secret(f"http://{silent}/decisis")
        down = system.settings.replace(clickhouse_url=nowhere, clickhouse_auditor_url=nowhere)
        with serving(down) as url, signed_in(url, system.settings, actor) as client:
            yield client
