import pytest

from tests.support.model import model_server
from tests.support.replies import Replier


@pytest.fixture(scope="session")
def replier():
    return Replier()


@pytest.fixture
def server():
    with model_server() as running:
        yield running
