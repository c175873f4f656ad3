# @package _global_
# How far the paper's samples, split at random, raise each model's score.
variants:
  - model=lightgbm features=f1_f2,f1_f2_f3 protocol=temporal,paper seed=0,1
  - model=lightgbm_strong,contagion protocol=temporal,paper seed=0,1,2,3,4
