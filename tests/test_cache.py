import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gnn_tax
from gnn_tax import cache
from gnn_tax.baselines.zheng_li import LightGBM
from gnn_tax.errors import UserError
from gnn_tax.features import inputs
from gnn_tax.sources.base import Source, load_unchanged
from gnn_tax.sources.folder import Folder
from gnn_tax.tables import limits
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
        texts = list(
            pool.map(lambda _: cache.cached(tmp_path, "key", fill, lambda f: (f / "file").read_text()), range(4))
        )
    assert (len(fills), texts) == (1, ["whole"] * 4)


def test_a_failed_fill_and_older_code_leave_nothing_to_reuse(tmp_path, monkeypatch):
    def fail(folder):
        (folder / "half").touch()
        raise OSError

    with pytest.raises(OSError):
        cache.cached(tmp_path, "key", fail, Path)
    folder = cache.cached(tmp_path, "key", lambda folder: (folder / "whole").touch(), Path)
    assert (folder / "whole").exists() and not (folder / "half").exists()
    monkeypatch.setattr(cache, "_code_digest", lambda: "edited")
    assert cache.cached(tmp_path, "key", lambda folder: None, Path) != folder


def test_the_cache_follows_content_and_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_MIN_ROWS_TO_CACHE", 0)
    write_tables(make_tables(**toy()), tmp_path / "data", format="csv")
    source, events = Folder(tmp_path / "data"), tmp_path / "data" / "events.csv"
    for edit in (False, True):
        if edit:
            events.write_text(events.read_text().replace("2015-05", "2016-05"))
            events.write_text(events.read_text().replace("2014-06", "2015-06"))
        for features in ("f1_f2_f3", gnn_tax.FeatureSet(window="1y")):
            expected = gnn_tax.prepare(source, features).frame()
            pd.testing.assert_frame_equal(gnn_tax.prepare(source, features, cache=tmp_path / "cache").frame(), expected)
            with monkeypatch.context() as warm:
                warm.setattr(Folder, "load", None)
                warm.setattr(inputs, "f3_values", None)
                again = gnn_tax.prepare(source, features, cache=tmp_path / "cache").frame()
            pd.testing.assert_frame_equal(again, expected)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_MIN_ROWS_TO_CACHE", 0)
    write_tables(make_tables(**toy(150)), tmp_path / "data", format="csv")
    return Folder(tmp_path / "data")


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("cached", [True, False])
def test_a_file_that_was_short_while_it_was_read_is_refused_and_not_kept(source, tmp_path, monkeypatch, cached):
    links, load, root = source.path / "links.csv", Folder.load, tmp_path / "cache" if cached else None
    whole, times = links.read_text(), links.stat()

    def load_during_a_copy(self):
        links.write_text("".join(whole.splitlines(keepends=True)[:20]))
        tables = load(self)
        links.write_text(whole)
        os.utime(links, ns=(times.st_atime_ns, times.st_mtime_ns))
        return tables

    with monkeypatch.context() as copying:
        copying.setattr(Folder, "load", load_during_a_copy)
        with pytest.raises(UserError, match="changed while it was being read"):
            gnn_tax.prepare(source, cache=root)
    links = gnn_tax.prepare(source, cache=root).inputs.timeline.links
    assert sum(map(len, links.values())) == len(whole.splitlines()) - 1


def test_the_memory_that_the_tables_took_is_not_asked_for_again(source, monkeypatch):
    load = Folder.load

    def load_and_fill_the_memory(self):
        tables = load(self)
        monkeypatch.setattr(limits, "available_memory", lambda: 0)
        return tables

    monkeypatch.setattr(Folder, "load", load_and_fill_the_memory)
    assert load_unchanged(source).enterprises.num_rows == 150


def test_a_source_of_ones_own_is_held_to_its_fingerprint(tmp_path):
    class Growing(Source):
        size = 100

        def fingerprint(self):
            return str(self.size)

        def load(self):
            self.size += 1
            return make_tables(**toy(self.size))

    with pytest.raises(UserError, match="changed while it was being read"):
        gnn_tax.prepare(Growing(), cache=tmp_path)


@pytest.mark.parametrize("harm", ["halve", "zero", "delete"])
def test_any_damaged_file_is_made_again(source, tmp_path, harm):
    root = tmp_path / "cache"
    expected = gnn_tax.prepare(source, cache=root).frame()
    files = sorted(root.glob("*/*"))
    assert {".npy", ".arrow", ".json"} <= {path.suffix for path in files}
    for path in {path.name: path for path in files[::-1]}.values():
        content, times = path.read_bytes(), path.stat()
        half = content[: len(content) // 2]
        path.unlink()
        if harm != "delete":
            path.write_bytes(half if harm == "halve" else half.ljust(len(content), b"\0"))
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        pd.testing.assert_frame_equal(gnn_tax.prepare(source, cache=root).frame(), expected)
        assert path.read_bytes() == content


def test_the_entries_used_longest_ago_go_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("GNN_TAX_CACHE_GB", "0.0035")
    (foreign := tmp_path / ("a" * 32)).mkdir()
    (foreign / "array.npy").touch()
    computed = []

    def array(number):
        time.sleep(0.02)  # file times have a coarse grain
        return cache.cached_array(tmp_path, str(number), lambda: computed.append(number) or np.full(125_000, number))

    opened = [array(number) for number in (0, 1, 2, 0, 3, 0, 2, 1)]
    assert computed == [0, 1, 2, 3, 1]
    assert [int(values.mean()) for values in opened] == [0, 1, 2, 0, 3, 0, 2, 1]
    assert 3e6 < size_of(tmp_path) <= 3.5e6
    assert (foreign / "array.npy").exists()


def test_data_larger_than_the_limit_is_still_prepared(source, tmp_path, monkeypatch):
    monkeypatch.setenv("GNN_TAX_CACHE_GB", "0")
    frame = gnn_tax.prepare(source, cache=tmp_path / "cache").frame()
    pd.testing.assert_frame_equal(frame, gnn_tax.prepare(source).frame())
    assert size_of(tmp_path / "cache") == 0
    monkeypatch.setenv("GNN_TAX_CACHE_GB", "5GB")
    with pytest.raises(UserError, match="GNN_TAX_CACHE_GB=5GB must be a number"):
        gnn_tax.prepare(source, cache=tmp_path / "cache")


def test_predicting_on_more_dates_takes_no_more_room(source, tmp_path):
    root = tmp_path / "cache"
    fitted = gnn_tax.fit(LightGBM(trees=2), gnn_tax.prepare(source, cache=root))
    before = size_of(root)
    for month in (1, 2, 3):
        fitted.predict(source, f"2020-0{month}-01", root)
    assert size_of(root) == before
