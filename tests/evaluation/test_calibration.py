import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gnn_tax.errors import UserError
from gnn_tax.evaluation.calibration import Platt, calibrated_log_loss

EXTREMES = np.array([0, 1e-300, 1e-30, 1e-9, 0.01, 0.5, 0.6, 0.99, 1 - 1e-7, 1 - 1e-15, 1])


def test_it_undoes_a_class_weight():
    rng = np.random.default_rng(0)
    logits = rng.normal(-4, 1.5, 100_000)
    labels = rng.random(len(logits)) < expit(logits)
    platt = Platt.fit(labels, expit((logits + 3.5) / 2))
    assert (platt.slope, platt.intercept) == pytest.approx((2, -3.5), abs=0.06)
    assert platt(expit((logits + 3.5) / 2)).mean() == pytest.approx(labels.mean(), rel=1e-3)


@pytest.mark.parametrize("noise", [0, 1], ids=["separable", "overlapping"])
def test_the_fit_is_scikit_learns_on_smoothed_targets(noise):
    rng = np.random.default_rng(1)
    logits = rng.normal(-2, 1, 2000)
    labels = logits + noise * rng.normal(size=2000) > 0
    targets = np.where(labels, (labels.sum() + 1) / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    expected = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000)
    expected.fit(np.tile(logits, 2)[:, None], np.repeat([1, 0], 2000), np.append(targets, 1 - targets))
    platt = Platt.fit(labels, expit(logits))
    assert (platt.slope, platt.intercept) == pytest.approx((expected.coef_[0, 0], expected.intercept_[0]), rel=1e-4)


@pytest.mark.parametrize(
    ("labels", "raw"),
    [
        ([0, 1], [0, 1]),
        ([0] * 500 + [1] * 5, [0.49] * 500 + [0.51] * 5),
        ([0, 0, 1], [0.3, 0.3, 0.3]),
        ([1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9]),
        ([0, 0, 0], [0.1, 0.2, 0.9]),
        ([1], [1]),
    ],
    ids=["zero and one", "separable", "constant", "backwards", "one class", "one row"],
)
def test_awkward_input_keeps_the_ranking(labels, raw):
    platt = Platt.fit(labels, raw)
    scores = platt(EXTREMES)
    assert platt.slope > 0
    assert (np.diff([0, *scores, 1]) >= 0).all()
    assert len(set(platt(raw))) == len(set(raw))
    assert scores.dtype == np.float64


@pytest.mark.parametrize("slope", [1e-3, 1, 5])
def test_extreme_scores_stay_distinct(slope):
    assert (np.diff([0, *Platt(slope, -2)(EXTREMES), 1]) > 0).all()


def test_scores_without_signal_become_the_base_rate():
    labels = np.arange(10_000) < 300
    assert Platt.fit(labels, np.full(10_000, 0.5))([0.5]) == pytest.approx(0.03, abs=1e-3)


def test_logits_are_refused():
    with pytest.raises(UserError, match="probabilities"):
        Platt.fit([0, 1], [-2.0, 3.0])


@pytest.mark.parametrize("shift", [-13, 0.5, 25])
def test_the_calibrated_log_loss_does_not_depend_on_the_intercept(shift):
    labels, logits = np.array([0, 0, 1, 0, 1]), np.array([-2.0, -1, 0, 1, 2])
    assert calibrated_log_loss(labels, logits + shift) == pytest.approx(calibrated_log_loss(labels, logits), abs=1e-6)
