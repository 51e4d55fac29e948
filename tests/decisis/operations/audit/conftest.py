import pytest

from tests.support.trail import CER_REQUEST, new_trail, visit


@pytest.fixture(scope="session")
def database(services, tmp_path_factory):
    with new_trail(services, tmp_path_factory, [CER_REQUEST.parent]) as trail:
        yield trail


@pytest.fixture
def trail(database):
    database.clear()
    return database


@pytest.fixture(scope="session")
def original(database):
    database.clear()
    database.decide([visit("other"), b"junk"], chain="c:1")
    made = database.decide([visit(f"v-{n}", subject_id="case-1") for n in range(1, 7)])
    database.sign()
    return made, database.save()


@pytest.fixture
def records(original, trail):
    """Six signed records in `c:0`, beside a second chain that is left alone."""
    made, put_back = original
    put_back()
    return made
