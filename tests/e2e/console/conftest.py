"""One running system, one server and one browser for all the console's tests. So use ids of your own."""

from contextlib import ExitStack

import pytest

from tests.support import checks
from tests.support.browser import chromium, tab
from tests.support.notices import EXAMPLES
from tests.support.pipeline import running
from tests.support.services import fresh_settings
from tests.support.serving import serving
from tests.support.sources import SourceServer
from tests.support.staff import sign_in_link, staff


@pytest.fixture(scope="package")
def system(services, tmp_path_factory):
    """A `Pipeline` with its workers running, and `url`, the address of its server."""
    with (
        pytest.MonkeyPatch.context() as patch,
        SourceServer(checks.behave) as source,
        fresh_settings(services, tmp_path_factory.mktemp("console"), partitions=1) as settings,
    ):
        patch.setenv("DECISIS_TENANTS_FILE", str(EXAMPLES / "tenants.toml"))  # for the notices' letterhead
        patch.setenv("DECISIS_SOURCES_FILE", str(checks.write_sources(settings.home / "sources.toml", source)))
        with running(settings, [checks.write_pack(settings.home / "checks")]) as pipeline, serving(settings) as url:
            pipeline.url = url
            yield pipeline


@pytest.fixture(scope="package")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visitor(browser, system):
    """`visitor("reviewer")` is the page of someone who has signed in with those roles."""
    with ExitStack() as stack:

        def signed_in(*roles, tenant=None, name="sam", **options):
            page = stack.enter_context(tab(browser, system.url, **options))
            link = sign_in_link(system.url, system.settings, staff(*roles, tenant=tenant, name=name))
            page.request.get(link, max_redirects=0)
            return page

        yield signed_in
