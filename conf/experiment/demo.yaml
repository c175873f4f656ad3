# @package _global_
# Zheng and Li's comparison, its control for an enterprise's own history, and our GNN.
variants:
  - model=lightgbm features=f1_f2,f1_f2_own,f1_f2_f3
  - model=contagion
