import numpy as np
import torch

from gnn_tax.training.context import Context
from gnn_tax.training.loop import Schedule, train


def test_annealing_halves_the_rate_and_the_interval_until_patience_ends_and_keeps_the_best_state():
    network, seen = torch.nn.Linear(1, 1, bias=False), {}
    # The third is better than the second, but by less than `min_gain`.
    scores = iter([0.6, 0.8, 0.8001, 0.7, 0.7, 0.7, 0.7])
    context = Context(log=lambda tag, value, step: seen.setdefault(step, network.weight.item()))
    schedule = Schedule(5000, 200, 5, learning_rate=0.01, select_by="loss", min_gain=0.005, anneal=True)
    train(network, network.weight.sum, lambda: np.array([0.2, next(scores)]), np.array([0, 1]), schedule, context)
    assert list(seen) == [200, 400, 600, 700, 750, 800, 850]
    rates = -np.diff(list(seen.values())) / np.diff(list(seen))
    np.testing.assert_allclose(rates, [0.01, 0.01, 0.005, 0.0025, 0.0025, 0.00125], rtol=1e-3)
    assert context.facts == {"steps": 850, "best_step": 600} and network.weight.item() == seen[600]
