import pytest

from tests.campaign.github_server import serve_github


@pytest.fixture
def github():
    with serve_github() as server:
        yield server
