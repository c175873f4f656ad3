# @package _global_
# What each graph feature adds to an enterprise's own history, beside F3; all of them, on shuffled links, and over F3.
variants:
  - features.f3_ties=false,true
  - features.f3_ties=false features.extra=[degrees],[decayed],[neighbours],[pagerank],[core],[clustering],[community],[propagation],[spectral]
  - features.f3_ties=false,true features.extra=[all]
  - features.f3_ties=false features.extra=[all] features.shuffle_links=true
hydra:
  sweeper:
    params:
      model: lightgbm_strong,contagion
      seed: 0,1,2,3,4
