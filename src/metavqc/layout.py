"""Where a study keeps its files, relative to the folder of its params.yaml."""

from pathlib import Path

PARAMS = Path("params.yaml")
RAW = Path("data/raw")
LIVE = Path("data/live")
FEATURES = Path("data/features")
RUNS = Path("data/runs")
TUNING = Path("data/tuning")
PLANS = Path("data/plans")
CHECKPOINTS = Path("data/checkpoints")
REPORTS = Path("reports")
LOGS = Path("logs")
ORDERS = Path(".snakemake/orders")  # what each waiting job is to do
LOCK = Path(".snakemake/study.lock")
