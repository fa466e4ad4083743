"""Snakemake finds the `metavqc` logger by this package's name."""

from metavqc.pipeline.console import LogHandler

__all__ = ["LogHandler"]
