"""Growing the members of the ensemble, and weighing them."""

from itertools import count
from typing import NamedTuple

import lightgbm as lgb
import numpy as np
from scipy.special import expit, logit

from gnn_tax.baselines.boosting import report, validation_scores
from gnn_tax.training.context import Context

CHECK_EVERY = 20  # trees


class Recipe(NamedTuple):
    leaves: int  # times `num_leaves`
    linear_start: bool
    random_thresholds: bool


# No one of these was best on every data set that we tried.
RECIPES = (Recipe(1, False, False), Recipe(3, True, True), Recipe(4, False, False), Recipe(1, True, False))


def shifted_loss(labels: np.ndarray, logits: np.ndarray) -> float:
    """The log loss at the best intercept. A base rate that drifts says nothing of the ranking."""
    for _ in range(3):
        chance = expit(logits)
        logits = logits + np.clip((labels - chance).sum() / max((chance * (1 - chance)).sum(), 1e-9), -1, 1)
    return float((np.logaddexp(0, logits) - labels * logits).mean())


def grow_until_best(
    booster: lgb.Booster, labels: np.ndarray, max_trees: int, patience: int, context: Context, step: int
) -> tuple[lgb.Booster, np.ndarray]:
    """The trees up to the best validation, and their logits on the validation rows. Logging goes on from `step`."""
    best_loss, best_tree, best_logits = np.inf, 0, np.empty(0)
    for tree in count(1):
        booster.update()
        if tree % CHECK_EVERY and tree < max_trees:
            continue
        report(booster, labels, context.log, step + tree)
        logits = logit(validation_scores(booster).clip(1e-12, 1 - 1e-12))
        loss = shifted_loss(labels, logits)
        if loss < best_loss:
            best_loss, best_tree, best_logits = loss, tree, logits
        if tree - best_tree >= patience:
            break
        if tree == max_trees:
            context.facts["trees_cap"] = max_trees
            break
    context.facts["steps"] = step + tree
    return lgb.Booster(model_str=booster.model_to_string(best_tree)), best_logits


def member_weights(labels: np.ndarray, logits: list[np.ndarray]) -> list[float]:
    """Each member has one vote, and twice as many again go one by one to whichever helps validation most."""
    votes, total = np.ones(len(logits)), np.sum(logits, 0)
    for _ in range(2 * len(logits)):
        best = np.argmin([shifted_loss(labels, (total + one) / (votes.sum() + 1)) for one in logits])
        votes[best] += 1
        total += logits[best]
    return (votes / votes.sum()).tolist()
