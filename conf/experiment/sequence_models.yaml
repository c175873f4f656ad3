# @package _global_
# Lee and Kim's models beside LightGBM. Add data=uci_credit for data like theirs.
variants:
  - model=lightgbm,logistic seed=0,1
  - model=cnn,resnet,lstm,seq2seq,random_forest,svm seed=0,1,2,3,4
