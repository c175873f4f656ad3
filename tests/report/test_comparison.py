import os
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score, roc_curve

from gnn_tax.errors import UserError
from gnn_tax.report.comparison import compare
from gnn_tax.report.curves import FALSE_ALARM_RATES, RECALLS, Curves, calibration_curve
from gnn_tax.report.options import Options
from tests.report.folders import write_run


def compared(root, **options):
    return compare([root], Options(resamples=200, **options))


def names(comparison):
    return [[row.name for row in group.rows] for group in comparison.groups]


@pytest.mark.parametrize("split", ["test", "validation"])
def test_values_and_differences_are_scikit_learns_in_every_slice(tmp_path, split):
    frames = {
        model: [write_run(tmp_path / f"{model}{seed}", model, seed, noise) for seed in range(2)]
        for model, noise in (("contagion", 0.3), ("lightgbm", 3))
    }
    (group,) = compared(tmp_path, reference="lightgbm", split=split).groups
    flags = pd.read_parquet(tmp_path / "lightgbm0" / "slices.parquet")
    masks = {"all": True, "first-time": ~flags.repeat_offender, "linked": flags.linked, "isolated": ~flags.linked}
    ours = group.rows[0]
    for name, mask in masks.items():
        for metric, measure in (("pr_auc", average_precision_score), ("roc_auc", roc_auc_score)):
            parts = [[one[mask & (one.split == split)] for one in seeds] for seeds in frames.values()]
            values = np.array([[measure(one.label, one.raw_score) for one in seeds] for seeds in parts])
            found = group.slices[name].differences[ours][metric]
            assert group.slices[name].values[ours][metric] == pytest.approx(values[0])
            assert found.estimate == pytest.approx(values[0].mean() - values[1].mean())
            assert 0 < found.low < found.estimate < found.high


def test_the_order_of_a_files_rows_does_not_matter(tmp_path):
    write_run(tmp_path / "a", "contagion")
    write_run(tmp_path / "b")
    before = compared(tmp_path).groups[0].slices
    for name in ("predictions.parquet", "slices.parquet"):
        path = tmp_path / "a" / name
        pd.read_parquet(path).sample(frac=1, random_state=0).to_parquet(path)
    (after,) = compared(tmp_path).groups
    for name, part in after.slices.items():
        assert repr([*part.differences.values()]) == repr([*before[name].differences.values()])


@pytest.mark.parametrize("column", ["enterprise_id", "as_of", "label"])
def test_runs_on_different_samples_are_never_paired(tmp_path, column):
    write_run(tmp_path / "a", "contagion")
    frame = write_run(tmp_path / "b")
    last = frame.index[-1]
    changes = {"enterprise_id": "other", "as_of": frame.as_of[0], "label": 1 - frame.label[last]}
    frame.loc[last, column] = changes[column]
    frame.to_parquet(tmp_path / "b" / "predictions.parquet")
    groups = compared(tmp_path, reference="lightgbm").groups
    assert len({group.title for group in groups}) == 2
    assert not any(part.differences for group in groups for part in group.slices.values())


def test_a_backtest_has_a_reference_for_each_date(tmp_path):
    for year in (2019, 2020):
        for model in ("contagion", "lightgbm"):
            write_run(tmp_path / f"{model}{year}", model, year=year, config={"task.test_date": f"{year}-01-01"})
    comparison = compared(tmp_path, reference="lightgbm")
    assert names(comparison) == [["contagion", "lightgbm"]] * 2
    assert comparison.groups[0].title == "data=tables, task.test_date=2019-01-01"
    assert [group.reference for group in comparison.groups] == comparison.rows[1::2]


def test_unfinished_damaged_and_repeated_runs_are_listed_not_counted(tmp_path):
    for seed, name in enumerate(["good", "unfinished", "cut_metrics", "cut_predictions"]):
        write_run(tmp_path / name, seed=seed)
    (tmp_path / "unfinished" / "metrics.json").unlink()
    (tmp_path / "cut_metrics" / "metrics.json").write_text("{")
    (tmp_path / "cut_predictions" / "predictions.parquet").write_bytes(b"PAR1")
    shutil.copytree(tmp_path / "good", tmp_path / "older")
    os.utime(tmp_path / "older" / "metrics.json", (0, 0))
    comparison = compared(tmp_path)
    assert [run.path.name for row in comparison.rows for run in row.runs] == ["good"]
    assert {run.path.name for run in comparison.excluded} == {"unfinished", "cut_metrics", "cut_predictions", "older"}


def test_runs_on_changed_data_are_not_averaged(tmp_path):
    write_run(tmp_path / "a", seed=0, fingerprint="aaaaaaaa")
    write_run(tmp_path / "b", seed=1, fingerprint="bbbbbbbb")
    assert names(compared(tmp_path)) == [["lightgbm, data aaaaaa", "lightgbm, data bbbbbb"]]


def test_a_weakened_baseline_says_so_in_its_name(tmp_path):
    write_run(tmp_path / "a", "contagion")
    write_run(tmp_path / "b", config={"model.trees": 3, "model.num_leaves": 31})
    write_run(tmp_path / "c", "sage", config={"features.name": "f3", "features.own_events": False})
    expected = ["contagion, f1_f2_f3", "lightgbm, trees=3, f1_f2_f3", "sage, f3, own_events=false"]
    assert names(compared(tmp_path)) == [expected]


def test_the_default_reference_is_chosen_on_validation(tmp_path):
    write_run(tmp_path / "a", "contagion", noise=2)
    frame = write_run(tmp_path / "b", noise=0)
    frame.assign(raw_score=1 - frame.raw_score).to_parquet(tmp_path / "b" / "predictions.parquet")
    assert compared(tmp_path).groups[0].reference.name == "lightgbm"


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    root = tmp_path_factory.mktemp("ablation")
    write_run(root / "0", config={"features.name": "f1_f2"})
    write_run(root / "1")
    write_run(root / "2", "contagion")
    write_run(root / "3", "contagion", config={"features.links": ["phone", "email"]})
    return root


@pytest.mark.parametrize(
    ("wanted", "name"),
    [
        ("lightgbm+f1_f2", "lightgbm, f1_f2"),
        ("lightgbm, f1_f2_f3", "lightgbm, f1_f2_f3"),
        ("model=lightgbm features=f1_f2", "lightgbm, f1_f2"),
        ("contagion", "contagion, f1_f2_f3"),
        ("contagion+links:[phone,email]", "contagion, f1_f2_f3, links=[phone,email]"),
        ("{root}/1", "lightgbm, f1_f2_f3"),
    ],
)
def test_ways_to_name_the_reference(ablation, wanted, name):
    assert compared(ablation, reference=wanted.format(root=ablation)).groups[0].reference.name == name


@pytest.mark.parametrize(("wanted", "message"), [("lightgbm", "several rows"), ("sage", "no row")])
def test_an_unclear_reference_lists_the_rows(ablation, wanted, message):
    with pytest.raises(UserError, match=rf"(?s){message}.*lightgbm, f1_f2\n"):
        compared(ablation, reference=wanted)


@pytest.mark.parametrize("decimals", [1, 9])
def test_curves_follow_scikit_learns(decimals):
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 6, 20_000)
    labels, raw = rng.random(20_000) < scores, scores.round(decimals)
    curves = Curves.of(labels, raw, scores)
    assert curves.recall == pytest.approx(np.interp(FALSE_ALARM_RATES, *roc_curve(labels, raw)[:2]), abs=1e-3)
    precision, recall, _ = precision_recall_curve(labels, raw)
    assert curves.precision == pytest.approx(precision[::-1][np.searchsorted(recall[::-1], RECALLS)])
    predicted, observed = calibration_curve([curves])
    assert observed == pytest.approx(predicted, rel=0.2)
    assert curves.bins[0].sum() == 20_000
