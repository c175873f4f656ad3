import itertools
import json
import math

import numpy as np
import pytest
from sklearn import metrics as reference

from gnn_tax.errors import UserError
from gnn_tax.evaluation.metrics import auc_grade, evaluate, false_alarm_threshold, pr_auc, roc_auc
from gnn_tax.evaluation.ranking import Ranking


@pytest.mark.parametrize("decimals", [0, 1, 2, 15])
@pytest.mark.parametrize("rows", [30, 3000])
def test_metrics_equal_scikit_learns(rows, decimals):
    rng = np.random.default_rng(rows + decimals)
    scores = rng.beta(1, 2, rows)
    labels = (rng.random(rows) < scores).astype(int)
    raw = scores.round(decimals)
    tn, fp, fn, tp = reference.confusion_matrix(labels, raw > 0.5).ravel()
    expected = {
        "pr_auc": reference.average_precision_score(labels, raw),
        "roc_auc": reference.roc_auc_score(labels, raw),
        "chance": reference.average_precision_score(labels, np.zeros(rows)),
        "brier": reference.brier_score_loss(labels, scores),
        "log_loss": reference.log_loss(labels, scores),
        "accuracy": reference.accuracy_score(labels, raw > 0.5),
        "accuracy_positive": reference.recall_score(labels, raw > 0.5),
        "accuracy_negative": reference.recall_score(labels, raw > 0.5, pos_label=0),
        "accuracy_majority": np.bincount(labels).max() / rows,
        "recall_at_threshold": reference.recall_score(labels, raw > 0.3),
        "false_alarm_rate": 1 - reference.recall_score(labels, raw > 0.3, pos_label=0),
        "true_negatives": tn,
        "false_positives": fp,
        "false_negatives": fn,
        "true_positives": tp,
    }
    found = json.loads(json.dumps(evaluate(labels, raw, scores, 0.3)))
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert (pr_auc(labels, raw), roc_auc(labels, raw)) == (found["pr_auc"], found["roc_auc"])


@pytest.mark.parametrize("percent", [1, 30, 50, 80, 100])
def test_the_top_is_the_mean_over_all_ways_to_break_ties(percent):
    labels, scores = np.array([1, 0, 1, 0, 0, 1]), np.array([0.9, 0.9, 0.5, 0.5, 0.5, 0.1])
    places = math.ceil(6 * percent / 100)
    orders = (np.lexsort((ties, -scores)) for ties in itertools.permutations(range(6)))
    found = np.mean([labels[order[:places]].sum() for order in orders])
    assert Ranking.of(labels, scores).top(percent) == pytest.approx((found / places, found / 3))


@pytest.mark.parametrize(("rate", "alarms"), [(0, 0), (0.009, 0), (0.01, 1), (0.29, 29)])
def test_the_threshold_allows_the_stated_false_alarms(rate, alarms):
    labels, scores = np.arange(200) % 2, np.linspace(0, 1, 200)
    assert (scores[labels == 0] > false_alarm_threshold(labels, scores, rate)).sum() == alarms


def test_ties_never_push_false_alarms_past_the_rate():
    assert false_alarm_threshold([0, 0, 0, 0, 1], [0.1, 0.7, 0.7, 0.7, 0.9], 0.5) == 0.7


def test_one_class_leaves_the_areas_undefined():
    found = evaluate([0, 0], [0.1, 0.2], [0.1, 0.2], 0.5)
    assert np.isnan([found["pr_auc"], found["roc_auc"], found["recall_top_1"]]).all()
    assert found["accuracy"] == 1


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [
        ([0, 1], [0.1], "shapes"),
        ([0, 2], [0, 1], "0 or 1"),
        ([0, 1], [0, np.nan], "NaN"),
        ([], [], "no rows"),
    ],
)
def test_bad_input_is_named(labels, scores, message):
    with pytest.raises(UserError, match=message):
        pr_auc(labels, scores)


def test_grades():
    grades = [auc_grade(auc) for auc in (0.69, 0.7, 0.85, 0.95, math.nan)]
    assert grades == ["poor", "acceptable", "excellent", "outstanding", "undefined"]
