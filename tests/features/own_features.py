"""Features as a researcher would write them, good and bad."""

import random

import numpy as np
import torch

from gnn_tax.features.operations import event_counts, keeps_own_events_out, sum_over_related

GRAPHS = []


def position(graph):
    GRAPHS.append(graph)
    return {"row": graph["enterprise"].n_id, "wide": np.ones((graph["enterprise"].num_nodes, 2), bool)}


def own_arrears(graph):
    return {"own": event_counts(graph, "tax_arrears")}


@keeps_own_events_out
def related_arrears(graph):
    return {"related": sum_over_related(graph, event_counts(graph, "tax_arrears", half_life=365))}


def planted(graph):
    """The toy data's signal, for a feature set that hides every attribute."""
    return {"debt": np.array([DEBT.get(name, np.nan) for name in graph["enterprise"].enterprise_id])}


DEBT = {}


def draw(size):
    return torch.rand(size) + random.random() + np.random.rand()  # noqa: NPY002


def noisy(graph):
    return {"noise": draw(graph["enterprise"].num_nodes)}


def too_short(graph):
    return {"x": torch.zeros(graph["enterprise"].num_nodes - 1)}


def failing(graph):
    return {"x": {}["missing"]}


def bare(graph):
    return np.zeros(graph["enterprise"].num_nodes)


def text(graph):
    return {"x": graph["enterprise"].enterprise_id}


def infinite(graph):
    return {"x": np.full(graph["enterprise"].num_nodes, np.inf)}


def changing(graph):
    return {f"x{graph['enterprise'].num_nodes}": np.zeros(graph["enterprise"].num_nodes)}


def clashing(graph):
    return {"pagerank": np.zeros(graph["enterprise"].num_nodes)}
