#!/bin/bash
# Installs the lowest version that pyproject.toml allows of each dependency, and runs a tiny study.
# Then it adds the extras, lowest too, and tries each. Arguments are test files to run there as well.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'status=$?; [ $status = 0 ] && rm -rf "$work" || echo "It is all in $work" >&2' EXIT
export PATH="$work/venv/bin:$root/.tools/bin:$PATH" VIRTUAL_ENV="$work/venv"
export GIT_AUTHOR_NAME=check GIT_AUTHOR_EMAIL=check GIT_COMMITTER_NAME=check GIT_COMMITTER_EMAIL=check
lowest() { uv pip install -q --no-config --resolution lowest-direct -r "$root/pyproject.toml" "$@"; }

uv venv -q --no-config -p "${PYTHON:-python3.11}" "$VIRTUAL_ENV"
lowest
uv pip install -q --no-config --no-deps "$root"
metavqc --help >/dev/null
metavqc init "$work/study"
cd "$work/study"
snakemake --dry-run --config params=suite.yaml >/dev/null
cp "$root/tests/study/tiny.yaml" params.yaml
python -c '
import sklearn.datasets
sklearn.datasets.load_iris(as_frame=True).frame.to_excel("iris.xlsx", index=False)'
sed -i.old 's/\[wdbc\]/[wdbc, {dataset: iris.xlsx, label: target, classes: [0, 1]}]/' params.yaml
dvc repro
git add -A && git commit -qm results
dvc exp run --temp -S 'rl.seeds=[1]' rl
metavqc rl MiniGrid-Empty-5x5-v0 --steps 5000 --optimizer cma --out runs/grid
metavqc classify digits --set evaluations=100 --out runs/digits

lowest --all-extras
uv pip list -q --no-config | grep -E '^(dvc|numpy|numba|pandas|typer|snakemake|qiskit|pennylane) '
python -c '
import boto3, gymnasium, optuna, pennylane, qiskit_qasm3_import
gymnasium.make("LunarLander-v3").reset()'
snakemake --profile profiles/slurm --dry-run --forceall >/dev/null
if [ $# -gt 0 ]; then
    uv pip install -q --no-config pytest hypothesis
    (cd "$root" && pytest -q "$@")
fi
echo "The lowest allowed versions work."
