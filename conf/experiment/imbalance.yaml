# @package _global_
# Zheng and Li's remedies for rare positives: none, class weights, a searched weight, GOSS and four resamplers.
variants:
  - model=lightgbm model.is_unbalance=false,true seed=0,1
  - model=lightgbm_weighted seed=0,1
  - model=lightgbm model.goss=true seed=0,1,2,3,4
  - model=lightgbm model.is_unbalance=false model.resampler=enn,tomek seed=0,1
  - model=lightgbm model.is_unbalance=false model.resampler=smote,borderline_smote seed=0,1,2,3,4
