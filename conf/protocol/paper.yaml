# @package _global_
# Zheng and Li's samples, split at random, and their timing of indicators. Scores run high.
protocol:
  name: paper
task:
  macro_lag: 0
