defaults:
  - _self_
  - task: default
  - data: simulated
  - protocol: temporal
  - features: f1_f2_f3
  - model: contagion
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0 # of the model; task.split_seed sets a random split
device: auto # auto, cpu, cuda or cuda:N
false_alarm_rate: 0.05 # recall is also given at the threshold that has this rate on validation rows
variants: [] # for a study that is not a grid: one line of overrides for each of its arms

hydra:
  output_subdir: null # a run keeps its own config.yaml
  job:
    name: gnn-tax # in Slurm's queue
  run:
    dir: auto # a new folder under runs/
  sweep:
    dir: auto # a folder under runs/ that is the same for the same command
    subdir: auto # named after the job's config
