import psutil
import pytest

from gnn_tax.errors import UserError
from gnn_tax.sources.folder import Folder
from gnn_tax.tables import limits
from tests.tables.files import build


@pytest.mark.parametrize("step", [Folder.load, Folder.fingerprint])
def test_a_file_too_large_for_the_memory_is_refused_unread(tmp_path, step):
    with (tmp_path / "enterprises.csv").open("wb") as sparse:
        sparse.truncate(psutil.virtual_memory().total)
    with pytest.raises(UserError, match=r"needs about .* GB of memory"):
        step(Folder(tmp_path))


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("1000\n")
    monkeypatch.setattr(limits, "CGROUP_LIMITS", [tmp_path / "memory.max"])
    assert limits.available_memory() == 0


@pytest.mark.parametrize("limit", ["MAX_ENTERPRISES", "MAX_COLUMN_BYTES"])
def test_input_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(UserError, match="the limit is"):
        build()
