import pytest

from pytest_alicebench.collection import needs
from pytest_alicebench.config import Settings


@pytest.fixture(scope="session")
def renderer(require, tmp_path_factory):
    lacking = needs.missing("browser", Settings(root=tmp_path_factory.getbasetemp()))
    require(not lacking, lacking)
