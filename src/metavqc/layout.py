"""Where a study keeps its files, relative to the folder of its params.yaml."""

from pathlib import Path

PARAMS = Path("params.yaml")
SUITE = Path("suite.yaml")
RAW = Path("data/raw")
LIVE = Path("data/live")
FEATURES = Path("data/features")
RUNS = Path("data/runs")
TUNING = Path("data/tuning")
PLANS = Path("data/plans")
CHECKPOINTS = Path("data/checkpoints")
REPORTS = Path("reports")
LOGS = Path("logs/metavqc")
SCRATCH = Path(".snakemake/metavqc")  # deleting it loses nothing
ORDERS = SCRATCH / "orders"  # what each job of the running command is to do
