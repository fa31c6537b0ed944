import pytest
from command import BUILD
from installed import install


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The build, installed and then moved."""
    return install(BUILD, tmp_path_factory.mktemp("installed"))
