import numpy as np
import pandas as pd
import pytest

from gnn_tax.encoders.categorical import category_codes, fit_vocabularies, target_encoding


def test_a_vocabulary_has_the_commonest_categories_that_occur():
    frame = pd.DataFrame({"x": 1.0, "c": pd.Categorical([*"bbaacd", None], [*"zdcba"])})
    assert fit_vocabularies(frame) == {"c": [*"abcd"]}
    assert fit_vocabularies(frame, min_count=2) == fit_vocabularies(frame, max_categories=2) == {"c": [*"ab"]}
    assert category_codes(frame["c"], ["a", "c"]).tolist() == [-1, -1, 0, 0, 1, -1, -1]


def test_target_encoding_is_the_smoothed_log_odds_ratio():
    codes, labels = np.array([0, 0, 0, 1, 1, -1]), np.array([1, 1, 0, 0, 0, 0])
    expected = np.log([(1 + 0.5) / (0.25 + 0.5), 0.5 / (0.5 + 0.5), 1, 0.5 / (0.25 + 0.5)])
    assert target_encoding(codes, labels, 3, smoothing=1) == pytest.approx(expected)
