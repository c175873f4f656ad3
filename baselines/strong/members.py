"""Growing the members of the ensemble, and weighing them."""

from typing import NamedTuple

import lightgbm as lgb
import numpy as np
from scipy.special import logit

from gnn_tax.baselines.boosting import boost
from gnn_tax.evaluation.calibration import calibrated_log_loss
from gnn_tax.training.context import Context

_CHECK_EVERY = 20  # trees


class MemberConfig(NamedTuple):
    """How one booster of the ensemble differs from the others.

    Args:
        leaves_factor: Its trees have so many times `num_leaves` leaves.
        linear_init: Whether its initial score is the linear model's logit, and not the base rate's.
        extra_trees: Whether it draws its thresholds at random.
    """

    leaves_factor: int
    linear_init: bool = False
    extra_trees: bool = False


# No one of these was best on every data set that we tried.
MEMBER_CONFIGS = (
    MemberConfig(1),
    MemberConfig(3, linear_init=True, extra_trees=True),
    MemberConfig(4),
    MemberConfig(1, linear_init=True),
)


def boost_until_best(
    booster: lgb.Booster, labels: np.ndarray, max_trees: int, patience: int, context: Context, step: int
) -> tuple[lgb.Booster, np.ndarray]:
    """Add trees, and stop early on the validation rows' `calibrated_log_loss`.

    Args:
        booster: The result of `new_booster`.
        labels: The validation labels, `[num_samples]`.
        max_trees: The most trees. Reaching it records `trees_cap`.
        patience: The number of trees without improvement after which it stops.
        context: Takes the log, and the fact `steps`, which is the last step logged.
        step: The step that the log has already reached.

    Returns:
        The trees up to the best validation, and their logits on the validation rows, `[num_samples]`.
    """
    best_loss, best_tree, best_logits = np.inf, 0, np.empty(0)
    for tree, scores in boost(booster, max_trees, _CHECK_EVERY, labels, context.log, step):
        logits = logit(scores.clip(1e-12, 1 - 1e-12))
        loss = calibrated_log_loss(labels, logits)
        if loss < best_loss:
            best_loss, best_tree, best_logits = loss, tree, logits
        if tree - best_tree >= patience:
            break
    else:
        context.facts["trees_cap"] = max_trees
    context.facts["steps"] = step + tree
    return lgb.Booster(model_str=booster.model_to_string(best_tree)), best_logits


def member_weights(labels: np.ndarray, logits: list[np.ndarray]) -> list[float]:
    """Weigh the members by greedy ensemble selection, with replacement.

    Each member has one vote, and twice as many again go one by one to whichever lowers the validation loss most.

    Args:
        labels: The validation labels, `[num_samples]`.
        logits: Each member's logits for them, `[num_samples]`.

    Returns:
        Each member's share of the votes.
    """
    votes, total = np.ones(len(logits)), np.sum(logits, 0)
    for _ in range(2 * len(logits)):
        best = np.argmin([calibrated_log_loss(labels, (total + one) / (votes.sum() + 1)) for one in logits])
        votes[best] += 1
        total += logits[best]
    return (votes / votes.sum()).tolist()
