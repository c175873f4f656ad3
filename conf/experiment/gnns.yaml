# @package _global_
# The standard GNNs beside ours, the same encoding with no graph, and the strongest trees.
variants:
  - model=contagion,mlp,sage,gat,rgcn,han,hgt,lightgbm_strong seed=0,1,2,3,4
