# Several jobs at a time on this machine. The cores are divided among them, and each needs its own memory.
defaults: [joblib, _self_]
n_jobs: 2
batch_size: 1
