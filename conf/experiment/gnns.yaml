# @package _global_
# PyG's layers beside ours, the same encoding with no graph, and the strongest trees.
variants:
  - model=contagion,mlp,sage,gat,rgcn,han,hgt,gatv2,transformer,gine,lightgbm_strong seed=0,1,2,3,4
