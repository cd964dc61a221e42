import pytest

from tests.support.clients import train_known


@pytest.fixture(scope="session")
def plane(api):
    return train_known(api, shaded=False)


@pytest.fixture(scope="session")
def shaded(api):
    return train_known(api, shaded=True)
