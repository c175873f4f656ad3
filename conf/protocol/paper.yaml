# @package _global_
# Zheng and Li's samples, split at random, and their timing of indicators. It flatters every model.
protocol:
  name: paper
task:
  macro_lag: 0
