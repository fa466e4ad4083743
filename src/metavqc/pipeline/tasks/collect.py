"""One study's runs as a table."""

from metavqc.report.runs import collect, csv_bytes


def run(study: str, runs: list[str]) -> bytes:
    return csv_bytes(collect(study, runs))
