import pytest

from ..clusters import ExternalCluster


@pytest.fixture
def external(tmp_path):
    (tmp_path / "cluster").mkdir()
    with ExternalCluster(tmp_path / "cluster") as cluster:
        yield cluster
