import pytest

from tests.support.model import ModelServer
from tests.support.replies import Replier


@pytest.fixture(scope="session")
def replier():
    return Replier()


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running
