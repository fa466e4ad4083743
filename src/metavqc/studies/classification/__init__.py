"""The classification study: circuits that classify, and the classical controls."""
