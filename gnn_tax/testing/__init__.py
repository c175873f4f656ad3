"""The promises that a model makes, as checks that anybody can run on their own. They need no test framework."""

from gnn_tax.testing.checks import Check, check_model, model_checks

__all__ = ["Check", "check_model", "model_checks"]
