# @package _global_
# Every model on the same samples. Those that use no randomness run twice, the rest five times.
variants:
  - model=lightgbm,lightgbm_weighted,logistic seed=0,1
  - model=contagion,lightgbm_strong,mlp,sage,gat,rgcn,han,hgt,gnn,gatv2,transformer,gine seed=0,1,2,3,4
  - model=cnn,resnet,lstm,seq2seq,random_forest,svm seed=0,1,2,3,4
