import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import gnn_tax
from gnn_tax import cache
from gnn_tax.features import inputs
from gnn_tax.sources.folder import Folder
from gnn_tax.tables.build import make_tables
from gnn_tax.tables.write import write_tables
from tests.toy import toy


def test_jobs_side_by_side_fill_a_folder_once(tmp_path):
    fills = []

    def fill(folder):
        fills.append(folder)
        time.sleep(0.1)
        (folder / "file").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: (cache.cached_folder(tmp_path, "key", fill) / "file").read_text(), range(4)))
    assert (len(fills), texts) == (1, ["whole"] * 4)


def test_a_failed_fill_and_older_code_leave_nothing_to_reuse(tmp_path, monkeypatch):
    def fail(folder):
        (folder / "half").touch()
        raise OSError

    with pytest.raises(OSError):
        cache.cached_folder(tmp_path, "key", fail)
    folder = cache.cached_folder(tmp_path, "key", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    monkeypatch.setattr(cache, "_code_digest", lambda: "edited")
    assert cache.cached_folder(tmp_path, "key", lambda folder: None) != folder


def test_the_cache_follows_content_and_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_WORTH_CACHING", 0)
    write_tables(make_tables(**toy()), tmp_path / "data", format="csv")
    source, events = Folder(tmp_path / "data"), tmp_path / "data" / "events.csv"
    for edit in (False, True):
        if edit:
            events.write_text(events.read_text().replace("2015-", "2016-"))
            events.write_text(events.read_text().replace("2014-06", "2015-06"))
        for features in ("f1_f2_f3", gnn_tax.FeatureSet(window="1y")):
            expected = gnn_tax.prepare(source, features).frame()
            pd.testing.assert_frame_equal(gnn_tax.prepare(source, features, cache=tmp_path / "cache").frame(), expected)
            with monkeypatch.context() as warm:
                warm.setattr(Folder, "load", None)
                warm.setattr(inputs, "f3_values", None)
                again = gnn_tax.prepare(source, features, cache=tmp_path / "cache").frame()
            pd.testing.assert_frame_equal(again, expected)
