# DVC snapshots each study; Snakemake decides which of its jobs have to run.
# No data file lies in an output, where a checkout would revert it. Each has a .dvc file of its own.
stages:
  plan:
    desc: Names every job by a hash of its settings, data, code and libraries, and versions the data.
    cmd: metavqc plan
    always_changed: true
    outs:
      - data/plans: {persist: true}

  all:
    desc: Runs the studies together, so that a failure in one does not stop the others.
    cmd: snakemake
    deps: [data/plans/all.txt, Snakefile, workflow]
    outs:
      - data/runs/page: {persist: true}
      - reports/index.html: {persist: true}
      - reports/headlines.txt: {persist: true}

  rl:
    cmd: snakemake rl
    deps: [data/plans/rl.txt]
    outs:
      - data/runs/rl: {persist: true}
      - reports/rl/tables: {persist: true}
      - reports/rl/figures: {persist: true}
      - reports/rl/plots: {persist: true, cache: false}
      - reports/rl/runs.csv: {persist: true, cache: false}
      - reports/rl/summary.csv: {persist: true, cache: false}
    metrics:
      - reports/rl/metrics.json: {persist: true, cache: false}

  classification:
    cmd: snakemake classification
    deps: [data/plans/classification.txt]
    outs:
      - data/features: {persist: true}
      - data/runs/classification: {persist: true}
      - reports/classification/tables: {persist: true}
      - reports/classification/figures: {persist: true}
      - reports/classification/plots: {persist: true, cache: false}
      - reports/classification/runs.csv: {persist: true, cache: false}
      - reports/classification/summary.csv: {persist: true, cache: false}
    metrics:
      - reports/classification/metrics.json: {persist: true, cache: false}

  hardware:
    cmd: snakemake hardware
    deps: [data/plans/hardware.txt, reports/rl/summary.csv, reports/classification/summary.csv]
    outs:
      - data/runs/hardware: {persist: true}
      - reports/hardware/tables: {persist: true}
      - reports/hardware/figures: {persist: true}
      - reports/hardware/plots: {persist: true, cache: false}
      - reports/hardware/runs.csv: {persist: true, cache: false}
      - reports/hardware/summary.csv: {persist: true, cache: false}
    metrics:
      - reports/hardware/metrics.json: {persist: true, cache: false}

# The whole file, because a study may be left out of it. The plan ties each key to its jobs.
params:
  - params.yaml

plots:
  - reports/rl/plots/held_out.csv:
      {template: .dvc/plots/bars.json, x: held_out, y: cell, title: Held-out return}
  - reports/rl/plots/learning.csv:
      {template: reports/rl/plots/curves.json, x: steps, y: best, title: Best training return}
  - reports/classification/plots/test.csv:
      {template: .dvc/plots/bars.json, x: test_balanced_accuracy, y: cell, title: Balanced test accuracy}
  - reports/classification/plots/convergence.csv:
      {template: reports/classification/plots/curves.json, x: evaluations, y: best, title: Best fitness}
  - reports/hardware/plots/accuracy.csv:
      {template: .dvc/plots/bars.json, x: accuracy, y: cell, title: Accuracy by device}
  - reports/hardware/plots/shots.csv:
      {template: reports/hardware/plots/curves.json, x: shots, y: accuracy, title: Emulated accuracy by shots}
  - reports/hardware/plots/noise.csv:
      {template: reports/hardware/plots/curves.json, x: noise_scale, y: accuracy, title: Emulated accuracy by noise}
