"""`lightgbm_strong`: trees that are given aggregates of all that a GNN may know."""
