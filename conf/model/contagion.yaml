name: contagion
_target_: gnn_tax.models.contagion.Contagion
channels: 32
# null follows the size of the data.
members: null
steps: null
batch_size: null
reach: null
prior: 1.0
learning_rate: 0.015
dropout: 0.0
positive_share: 0.2
close_size: 4
max_negatives: 500000
max_validation_negatives: 40000
mixed_precision: false
search:
  channels: {choices: [16, 32, 64]}
  steps: {low: 100, high: 2000, log: true}
  learning_rate: {low: 0.001, high: 0.03, log: true}
  prior: {low: 0.1, high: 10.0, log: true}
  dropout: {low: 0.0, high: 0.4}
