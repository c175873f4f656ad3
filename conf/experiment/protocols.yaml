# @package _global_
# How far a random split of the paper's samples flatters each model.
variants:
  - model=lightgbm features=f1_f2,f1_f2_f3 protocol=temporal,paper seed=0,1
  - model=lightgbm_strong,contagion protocol=temporal,paper seed=0,1,2,3,4
