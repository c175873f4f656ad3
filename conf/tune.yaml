defaults:
  - _self_
  - task: default
  - data: simulated
  - protocol: temporal
  - features: f1_f2_f3
  - model: contagion

trials: 40 # the budget, the same for every model; raise it to continue a search
seed: 0 # of the search and of every fit
device: auto # auto, cpu, cuda or cuda:N
out: null # null is a folder under runs/ that is the same for the same search
