# One job array on a Slurm cluster. The sweep's folder, the data and the cache must be on a shared file system.
defaults: [submitit_slurm, _self_]
partition: null
timeout_min: 240
signal_delay_s: 0 # a job has no checkpoint to write, so a warning would only end it early
cpus_per_task: 4
mem_gb: 16
gpus_per_node: null
array_parallelism: 32
