# @package _global_
# Untuned LightGBM without and with graph features, a control for an enterprise's own history, and our GNN.
variants:
  - model=lightgbm features=f1_f2,f1_f2_own,f1_f2_f3
  - model=contagion
