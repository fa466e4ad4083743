# snakemake --profile profiles/slurm, or SNAKEMAKE_PROFILE=profiles/slurm dvc repro.
# profiles/default applies too. docs/clusters.md explains what to adapt.
executor: slurm
jobs: 50
latency-wait: 30
# Outputs are atomic. Without this, one failed run would delete the finished runs of its group.
keep-incomplete: true

# squeue works on every cluster. Where there is accounting, sacct remembers jobs for longer.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5

# Memory in MB and minutes for one job, where its rule in workflow/rules names none.
default-resources:
  mem_mb: 1000
  runtime: 10
  # slurm_partition: compute
  # slurm_account: my-project
# set-resources:
#   train_policy: {runtime: 120}

# A submission takes longer than most runs, so runs travel in groups. The limit on a submission's
# memory lets four of a group run at a time.
groups:
  compile_policy: compiling
  compile_classifier: compiling
  train_policy: policies
  train_classifier: classifiers
  emulate: devices
group-components:
  compiling: 20
  policies: 20
  classifiers: 20
  devices: 20
resources:
  mem_mb: 4000
