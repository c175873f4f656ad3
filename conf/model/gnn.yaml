name: gnn
_target_: gnn_tax.models.gnn.GNN
layer: null # a class of torch_geometric.nn or a dotted path; SAGEConv if there is no network either
layer_args: {} # as in +model.layer_args.heads=4
network: null # a dotted path, in place of a layer
network_args: {}
channels: 64
layers: 3
dropout: 0.3
fanout: 16
edges_per_row: 64
batch_size: 512
positive_share: 0.25
learning_rate: 0.01
weight_decay: null # follows the size of the data
prior: 1.0
max_steps: 10000
check_every: 200
patience: 6
validation_negatives: 50000
search:
  channels: {choices: [32, 64, 128]}
  dropout: {low: 0.0, high: 0.5, log: false}
  learning_rate: {low: 0.001, high: 0.03, log: true}
  weight_decay: {low: 0.01, high: 3.0, log: true}
