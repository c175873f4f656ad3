# Several jobs at a time on this machine. The cores and GPUs are divided among them, and each needs its own memory.
defaults: [joblib, _self_]
n_jobs: 0 # 0 is one for each GPU, and at least 2
batch_size: 1
