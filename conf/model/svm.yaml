# Lee and Kim's SVM. Above exact_rows training rows, the RBF kernel is approximated and the results say so.
name: svm
_target_: gnn_tax.baselines.classical.SVM
kernel: rbf
C: 1.0
class_weight: null
exact_rows: 20000
components: 500
max_rows: 300000
search:
  C: {low: 0.001, high: 100.0, log: true}
  class_weight: {choices: [null, balanced]}
