"""Categories as numbers."""

import numpy as np
import pandas as pd


def fit_vocabularies(
    frame: pd.DataFrame, min_count: int = 1, max_categories: int | None = None
) -> dict[str, list[str]]:
    """The categories of each categorical column, the commonest first and equals by their text.

    Args:
        frame: The training rows. Its other columns are passed over.
        min_count: Rarer categories are left out.
        max_categories: The most that are kept of one column, or None for all.
    """
    vocabularies = {}
    for name, column in frame.select_dtypes("category").items():
        counts = column.value_counts(sort=False)
        ranked = sorted((-count, str(value)) for value, count in counts[counts >= min_count].items())
        vocabularies[name] = [value for _, value in ranked[:max_categories]]
    return vocabularies


def category_codes(column: pd.Series, vocabulary: list[str]) -> np.ndarray:
    """The position in `vocabulary` of each cell of a categorical `column`, and -1 for an empty or unknown one."""
    position = pd.Index(vocabulary, dtype=object).get_indexer(column.array.categories.astype(object))
    return np.r_[position, -1][column.array.codes]


def target_encoding(
    codes: np.ndarray, labels: np.ndarray, size: int, weights: np.ndarray | float = 1.0, smoothing: float = 10
) -> np.ndarray:
    r"""The smoothed log odds ratio of each category against all rows.

    .. math:: t_c = \log \frac{P_c / P + m}{N_c / N + m}, \qquad m = \frac{\text{smoothing}}{\min(P, N)}

    where :math:`P_c` and :math:`N_c` are the category's positives and negatives, and :math:`P` and :math:`N` are all.

    Args:
        codes: Each row's category, from 0 to `size - 1`, or -1 for none, `[num_rows]`.
        labels: Each row's label, 0 or 1, `[num_rows]`.
        size: The number of categories.
        weights: Each row's weight.
        smoothing: Each category is taken to hold so many more rows of the rarer class, at the base rate.

    Returns:
        `[size + 1]`. The last entry serves the code -1.
    """
    codes = np.where(codes < 0, size, codes)
    counts = np.array([np.bincount(codes, weights * (labels == label), size + 1) for label in (0, 1)])
    totals = counts.sum(1, keepdims=True).clip(min=1)
    negative, positive = counts / totals + smoothing / totals.min()
    return np.log(positive / negative)
