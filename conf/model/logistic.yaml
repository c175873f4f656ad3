# Logistic regression at scikit-learn's defaults, run until it converges.
name: logistic
_target_: gnn_tax.baselines.classical.Logistic
C: 1.0
max_iter: 2000
search:
  C: {low: 0.001, high: 100.0, log: true}
