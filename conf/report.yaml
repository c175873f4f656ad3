runs: ??? # a folder, searched at any depth, or a list of folders
out: null # null is a folder named report in the first of runs
reference: null # such as lightgbm, lightgbm+f1_f2 or a run's folder; null is the best row on validation
split: test # or validation, to compare designs without seeing a test score
metrics: [pr_auc, roc_auc] # get intervals; the first leads the charts. Also {precision,recall}_top_{1,5}
resamples: 1000
confidence: 0.95
seed: 0 # of the resamples
digits: 4
figures: [pdf, svg] # also png; [] draws none
