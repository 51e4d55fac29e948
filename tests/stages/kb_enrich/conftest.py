import pytest

from tests.support.model import model_server
from tests.support.replies import Desk


@pytest.fixture(scope="session")
def desk():
    return Desk()


@pytest.fixture
def server():
    with model_server() as running:
        yield running
