# @package _global_
# Zheng and Li's five feature sets, and the control for an enterprise's own history.
variants:
  - model=lightgbm features=f1_f2,f3,f1_f3,f2_f3,f1_f2_f3,f1_f2_own seed=0,1
  - model=contagion features=f1_f2,f3,f1_f3,f2_f3,f1_f2_f3,f1_f2_own seed=0,1,2,3,4
