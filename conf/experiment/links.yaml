# @package _global_
# What the graph adds: all ties, none, each kind left out, related events only, and shuffled links.
# The kinds are the simulator's. For other data, copy this file and list yours.
variants:
  - features=f1_f2_f3,f1_f2_own
  - features.links=[legal_person,ownership,phone]
  - features.links=[email,ownership,phone]
  - features.links=[email,legal_person,phone]
  - features.links=[email,legal_person,ownership]
  - features.own_events=false
  - features.shuffle_links=true
hydra:
  sweeper:
    params:
      model: lightgbm,contagion
      seed: 0,1,2,3,4
