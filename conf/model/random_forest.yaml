# Lee and Kim's random forest. They state no setting.
name: random_forest
_target_: gnn_tax.baselines.classical.RandomForest
trees: 500
min_samples_leaf: 1
max_features: sqrt
search:
  min_samples_leaf: {low: 1, high: 200, log: true}
  max_features: {choices: [sqrt, 0.2, 0.5]}
