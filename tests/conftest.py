import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GNN_TAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds smesd/, uci-credit/ and rel-f1-dnf/."""
    folder = os.environ.get("GNN_TAX_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("GNN_TAX_DATA does not name the folder of real data sets")
    return Path(folder).resolve()


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")
