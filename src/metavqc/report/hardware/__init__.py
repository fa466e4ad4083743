"""The report of the hardware study."""
