import pandas as pd
import pytest

from gnn_tax.api import prepare
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.build import make_tables
from tests.tables.province import Clerk, clean_frames


def snapshot(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("seed", range(4))
def test_a_messy_province_gives_the_features_and_labels_of_its_clean_tables(tmp_path, seed):
    frames = clean_frames(1500, seed)
    Clerk(seed).write_all(frames, tmp_path)
    before = snapshot(tmp_path)

    messy = prepare(Folder(tmp_path, "qichacha")).frame()
    clean = prepare(make_tables(**frames)).frame()

    assert clean["label"].sum() > 30
    assert all(clean[f"f3_{kind}_tax_arrears_total"].any() for kind in ("phone", "email", "address"))
    pd.testing.assert_frame_equal(messy, clean, check_exact=True)
    assert snapshot(tmp_path) == before
