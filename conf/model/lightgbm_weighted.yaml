# Zheng and Li's tuned model: scale_pos_weight is searched in three stages on validation PR-AUC.
name: lightgbm_weighted
_target_: gnn_tax.baselines.zheng_li.WeightedLightGBM
trees: 100
learning_rate: 0.1
num_leaves: 31
min_data_in_leaf: 20
feature_fraction: 1.0
lambda_l2: 0.0
goss: false
reach: 4.0
stages: 3
