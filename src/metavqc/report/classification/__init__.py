"""The report of the classification study."""
