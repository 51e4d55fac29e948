import pytest

from tests.support.trail import CER_REQUEST, new_trail


@pytest.fixture(scope="session")
def database(services, tmp_path_factory):
    with new_trail(services, tmp_path_factory, [CER_REQUEST.parent]) as trail:
        yield trail


@pytest.fixture
def trail(database):
    database.clear()
    return database
