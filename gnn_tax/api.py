"""The steps of the command line, for notebooks. `gnn_tax` offers each name in its `__all__` from here."""

# ruff: noqa: F401

from gnn_tax.errors import UserError
from gnn_tax.features.feature_set import FeatureSet
from gnn_tax.models.base import Model
from gnn_tax.models.fitted import Fitted, fit
from gnn_tax.runs.folder import Run, find_runs, open_run
from gnn_tax.runs.record import record
from gnn_tax.runs.train import train
from gnn_tax.samples.settings import TaskSettings
from gnn_tax.sources.pyg import from_pyg
from gnn_tax.tasks.task import Task, hetero_data, prepare
from gnn_tax.training.context import Context
