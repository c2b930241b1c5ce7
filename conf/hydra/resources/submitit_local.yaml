# @package hydra
# Applied with hydra/launcher=submitit_local. Each job keeps to the cores that it asked for.
launcher:
  cpus_per_task: 1
  timeout_min: 60

job:
  env_set:
    OMP_NUM_THREADS: ${hydra:launcher.cpus_per_task}
    OPENBLAS_NUM_THREADS: ${hydra:launcher.cpus_per_task}
    MKL_NUM_THREADS: ${hydra:launcher.cpus_per_task}
    NUMBA_NUM_THREADS: ${hydra:launcher.cpus_per_task}
