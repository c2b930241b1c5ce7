# @package hydra
# Applied with hydra/launcher=submitit_slurm. Add your cluster's hydra.launcher.partition.
defaults:
  - submitit_local

launcher:
  cpus_per_task: 2
  mem_gb: 8
  array_parallelism: 64
