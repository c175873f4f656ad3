import hashlib
import pickle
from collections import OrderedDict
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from sklearn.metrics import roc_auc_score

from gnn_tax.errors import UserError
from gnn_tax.sources import smesd
from gnn_tax.sources.smesd import Smesd, enterprise_id


def part(companies, lawsuits, edges, industry):
    ends, types = [edge[:2] for edge in edges], [edge[2] for edge in edges]
    groups = {"industry": industry, "area": {"甲市": companies[:1], float("nan"): companies[1:]}, "qualify": {}}
    labels = [company % 2 for company in companies]
    return [lawsuits, [[10.0, 5.0, 30]] * len(companies), [ends, types, [1] * len(edges)], groups, labels]


# Firm 1 is in training and in test, with its lawsuits and its ties.
SUITS = {1: [[3, 0, 2, 14, 0], [3, 0, 2, 14, 0], [5, 1, 1, 0, 0]]}
TIES = [[1, 0, 6], [0, 1, 7], [1, 4000, 2], [4000, 1, 3], [0, 1, 12], [0, 1, 12], [1, 0, 16], [1, 0, 16]]
FILES = {
    "split_data_idx.pkl": [[0, 1], [2, 3], [4, 1, 5]],
    "train_data.pkl": part([0, 1], SUITS, TIES, {"电力": [0], "热力": [0], "农业": [1]}),
    "validate_data.pkl": part([2, 3], {}, [[4000, 2, 8], [2, 4000, 9]], {"热力": [2, 3], "电力": [2, 3]}),
    "test_data.pkl": part([4, 1, 5], SUITS, TIES, {"农业": [4, 1, 5]}),
}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    def write(files):
        folder = tmp_path / "published"
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(pickle.dumps(content))
            monkeypatch.setitem(smesd.CHECKSUMS, name, hashlib.sha256((folder / name).read_bytes()).hexdigest())
        return folder

    return write


@pytest.fixture
def mirror(publish, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = publish(FILES)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def rows(table, *columns):
    return sorted(zip(*(table[column].to_pylist() for column in columns), strict=True))


def test_a_firm_in_two_splits_is_kept_once_in_training(publish):
    tables = Smesd(publish(FILES)).load()
    splits = dict(rows(tables.labels, "enterprise_id", "split"))
    assert [splits[enterprise_id(n)] for n in range(6)] == ["train"] * 2 + ["validation"] * 2 + ["test"] * 2
    assert len(tables.labels) == 6


def test_lawsuits_are_dated_back_and_those_of_month_zero_are_left_out(publish):
    tables = Smesd(publish(FILES)).load()
    assert rows(tables.events, "date", "cause", "result") == [(date(2020, 10, 1), "cause 3", "result 2")] * 2
    assert ("in the month of the outcome", 1) in rows(tables.findings, "reason", "rows")


def test_each_tie_is_one_row_and_persons_join_the_files(publish):
    tables = Smesd(publish(FILES)).load()
    zero, one, two = map(enterprise_id, range(3))
    assert rows(tables.relations, "kind", "source_id", "target_id") == [("investment", one, zero), ("loan", zero, one)]
    expected = [("executive", one), ("investor", two), ("person", one), ("person", two)]
    assert rows(tables.links, "kind", "enterprise_id") == sorted(expected)
    assert len(set(tables.links["value"].to_pylist())) == 1


def test_groups_do_not_depend_on_the_file(publish):
    firms = Smesd(publish(FILES)).load().enterprises.to_pandas().set_index("enterprise_id")
    assert firms.industry[enterprise_id(0)] == firms.industry[enterprise_id(2)] == "热力、电力"
    assert firms.region.isna().sum() == 3


def test_missing_files_are_fetched_once(mirror, tmp_path):
    folder, url = mirror
    source, expected = Smesd(tmp_path / "new", url), Smesd(folder).load()
    assert source.load() == expected
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == sorted(FILES)
    assert source.fingerprint() == Smesd(folder).fingerprint()
    (folder / "train_data.pkl").unlink()
    assert source.load() == expected
    with pytest.raises(UserError, match=r"train_data\.pkl is missing.*404"):
        Smesd(tmp_path / "other", url).load()


def test_a_changed_file_is_refused_and_not_saved(mirror, tmp_path):
    folder, url = mirror
    (folder / "test_data.pkl").write_bytes(pickle.dumps([]))
    for source in (Smesd(folder, url), Smesd(tmp_path / "new", url)):
        with pytest.raises(UserError, match="SHA-256"):
            source.fingerprint()
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == sorted(set(FILES) - {"test_data.pkl"})


def test_a_local_file_that_differs_is_not_overwritten(mirror, tmp_path):
    (tmp_path / "train_data.pkl").write_text("mine")
    with pytest.raises(UserError, match="Delete it to fetch it"):
        Smesd(tmp_path, mirror[1]).load()
    assert (tmp_path / "train_data.pkl").read_text() == "mine"


def test_a_download_that_is_cut_off_leaves_nothing(mirror, tmp_path, monkeypatch):
    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, file, out: out.write(file.read(5)))
    with pytest.raises(UserError, match=r"fetching .* failed|Nothing was saved"):
        Smesd(tmp_path / "new", mirror[1]).load()
    assert not list((tmp_path / "new").iterdir())


def test_a_stamp_reads_and_fetches_nothing(mirror, tmp_path):
    source = Smesd(tmp_path / "new", mirror[1])
    assert source.stamp() == source.stamp()
    assert not (tmp_path / "new").exists()


def test_only_plain_data_is_unpickled(publish):
    with pytest.raises(UserError, match="OrderedDict"):
        Smesd(publish({**FILES, "test_data.pkl": OrderedDict()})).load()


def test_the_published_files(real_data):
    tables = Smesd(real_data / "smesd").load()
    labels = tables.labels.to_pandas()
    assert labels.split.value_counts().to_dict() == {"train": 2816, "validation": 686, "test": 474}
    assert tables.events["date"].to_pandas().max() == date(2021, 11, 1)
    assert set(tables.enterprises.column_names) == {
        *("enterprise_id", "region", "industry", "registered_capital", "paid_in_capital", "age_months")
    }
    # The node number predicts the label; the order of our rows must not.
    nodes = labels.enterprise_id.astype(str).str.split("-").str[1].astype(int)
    assert abs(roc_auc_score(labels.label, nodes) - 0.5) > 0.1
    assert abs(roc_auc_score(labels.label, labels.enterprise_id.cat.codes) - 0.5) < 0.03
