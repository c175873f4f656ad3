# Our strongest trees, given aggregates of all that a GNN may know.
name: lightgbm_strong
_target_: gnn_tax.baselines.strong.model.StrongLightGBM
members: 4
learning_rate: null # 0.05, or 0.1 with 10,000 training positives
num_leaves: 6
min_data_in_leaf: 20
feature_fraction: 0.3
bagging_fraction: 0.7
lambda_l2: 50.0
linear_penalty: 3000.0
max_trees: 5000
patience: null # 100, or 40 with 10,000 training positives
max_columns: 250 # that the trees split, with 10,000 training positives
max_negatives: 200000
small_contact: 10
attributes_per_tie: 16
shared_categories: 4
search:
  learning_rate: {low: 0.01, high: 0.1, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_data_in_leaf: {low: 5, high: 500, log: true}
  feature_fraction: {low: 0.05, high: 0.8, log: true}
  bagging_fraction: {low: 0.5, high: 1.0, log: false}
  lambda_l2: {low: 1.0, high: 1000.0, log: true}
