# Lee and Kim's LSTM.
name: lstm
_target_: gnn_tax.baselines.sequence.models.LSTM
spacing: null
category_channels: 4
dropout: 0.1
learning_rate: 0.001
weight_decay: 0.0
batch_size: 256
max_steps: 50000
check_every: 200
patience: 8
recurrent: [512, 256, 128]
dense: [32]
search:
  learning_rate: {low: 0.0001, high: 0.003, log: true}
  weight_decay: {low: 0.0001, high: 1.0, log: true}
  dropout: {low: 0.0, high: 0.5, log: false}
  batch_size: {choices: [128, 256, 512, 1024]}
