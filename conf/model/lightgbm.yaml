# Zheng and Li's first model. They state only is_unbalance; LightGBM's defaults for the rest are our choice.
# resampler: enn, tomek, smote or borderline_smote.
name: lightgbm
_target_: gnn_tax.baselines.zheng_li.LightGBM
trees: 100
learning_rate: 0.1
num_leaves: 31
min_data_in_leaf: 20
feature_fraction: 1.0
lambda_l2: 0.0
goss: false
is_unbalance: true
resampler: null
search:
  trees: {low: 50, high: 1000, log: true}
  learning_rate: {low: 0.01, high: 0.2, log: true}
  num_leaves: {low: 4, high: 128, log: true}
  min_data_in_leaf: {low: 5, high: 500, log: true}
  feature_fraction: {low: 0.3, high: 1.0, log: false}
  lambda_l2: {low: 0.01, high: 300.0, log: true}
  is_unbalance: {choices: [true, false]}
