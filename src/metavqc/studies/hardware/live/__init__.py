"""Paid runs on Amazon Braket, and the ledger that keeps them."""

from metavqc.studies.hardware.live.ledger import collected

__all__ = ["collected"]
