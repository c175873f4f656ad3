# @package _global_
# What the graph adds: all ties, none, each kind left out, related events only, and shuffled links.
variants:
  - features=f1_f2_f3,f1_f2_own
  - features.links=all_but_one
  - features.own_events=false
  - features.shuffle_links=true
hydra:
  sweeper:
    params:
      model: lightgbm,contagion
      seed: 0,1,2,3,4
