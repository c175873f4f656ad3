import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from gnn_tax.errors import UserError
from gnn_tax.evaluation import paired
from gnn_tax.evaluation.metrics import pr_auc
from gnn_tax.evaluation.paired import Bootstrap, paired_difference


def world(rng, enterprises, copies=1, noise=(1.0, 1.0), seeds=2):
    """Labels, ids, and two models' scores per seed. An enterprise's rows are exact copies."""
    risk = rng.normal(size=enterprises)
    labels = risk + rng.normal(size=enterprises) > 1.2
    models = [risk + size * rng.normal(size=(seeds, enterprises)) for size in noise]
    return [np.repeat(part, copies, axis=-1) for part in (labels, np.arange(enterprises), *models)]


@pytest.mark.parametrize("decimals", [0, 8])
@pytest.mark.parametrize("sliced", [False, True])
def test_each_draw_is_scikit_learns_metric_on_that_resample(decimals, sliced):
    labels, ids, (scores, _), _ = world(np.random.default_rng(0), 1500, copies=2)
    scores, rows = scores.round(decimals), ids % 3 > 0 if sliced else ids >= 0
    bootstrap = Bootstrap(ids, 100)
    draws = bootstrap.draws(labels, scores, ["pr_auc", "roc_auc"], [rows])[int(sliced)]
    weights = np.concatenate(bootstrap._batches, axis=1)[bootstrap._clusters]
    assert (weights[::2] == weights[1::2]).all()
    for index in (0, 1, 70, 100):
        arguments = {"y_true": labels[rows], "y_score": scores[rows], "sample_weight": weights[rows, index]}
        expected = [average_precision_score(**arguments), roc_auc_score(**arguments)]
        assert draws[:, index] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("metric", "copies", "shortcuts"), [("pr_auc", 1, False), ("roc_auc", 4, False), ("pr_auc", 2, True)]
)
def test_a_true_difference_of_zero_is_covered_as_often_as_claimed(metric, copies, shortcuts, monkeypatch):
    if shortcuts:
        monkeypatch.setattr(paired, "MAX_CLUSTERS", 150)
        monkeypatch.setattr(paired, "MAX_LEVELS", 32)
    rng = np.random.default_rng(1)
    found = [
        paired_difference(*world(rng, 600, copies), metric, resamples=200, confidence=0.9, seed=trial)
        for trial in range(300)
    ]
    # Three standard errors of 300 trials on either side: too wide an interval fails too.
    assert 0.848 < np.mean([one.low <= 0 <= one.high for one in found]) < 0.952


def test_the_shortcuts_for_large_data_keep_the_estimate_and_the_interval(monkeypatch):
    labels, ids, ours, theirs = world(np.random.default_rng(2), 20_000, noise=(0.8, 1.0), seeds=1)
    quick = paired_difference(labels, ids, ours, theirs)
    monkeypatch.setattr(paired, "MAX_CLUSTERS", 10**9)
    monkeypatch.setattr(paired, "MAX_LEVELS", 10**9)
    full = paired_difference(labels, ids, ours, theirs)
    assert quick.estimate == pytest.approx(pr_auc(labels, ours[0]) - pr_auc(labels, theirs[0]), abs=1e-12)
    assert (quick.low, quick.high) == pytest.approx((full.low, full.high), abs=0.1 * (full.high - full.low))
    assert quick.low > 0
    assert np.isnan(quick.seeds_low)


def test_the_wider_interval_allows_for_lucky_seeds():
    """Both sides draw their seeds' quality from one distribution, so the methods are equally good."""
    rng = np.random.default_rng(3)
    found = []
    for _ in range(100):
        risk = rng.normal(size=1000)
        labels = risk + rng.normal(size=1000) > 1.2
        ours, theirs = risk + rng.uniform(0, 2, (2, 4, 1)) * rng.normal(size=(2, 4, 1000))
        found.append(paired_difference(labels, np.arange(1000), ours, theirs, resamples=200))
    assert np.mean([one.low <= 0 <= one.high for one in found]) < 0.7
    assert np.mean([one.seeds_low <= 0 <= one.seeds_high for one in found]) >= 0.9


def test_a_model_does_not_differ_from_itself():
    labels, ids, scores, _ = world(np.random.default_rng(4), 300)
    found = paired_difference(labels, ids, scores, scores, "recall_top_5")
    assert (found.estimate, found.low, found.high) == (0, 0, 0)


@pytest.mark.parametrize("positives", [0, 1])
def test_too_few_positives_give_no_interval(positives):
    scores = np.random.default_rng(5).random((2, 1, 50))
    assert np.isnan(paired_difference(np.arange(50) < positives, np.arange(50), *scores).low)


@pytest.mark.parametrize("mistake", [{"metric": "f1"}, {"resamples": 5}, {"confidence": 95}])
def test_mistakes_are_named(mistake):
    with pytest.raises(UserError, match=str(*mistake.values())):
        paired_difference(*world(np.random.default_rng(6), 50), **mistake)
