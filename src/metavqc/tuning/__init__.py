"""Searches for settings, on seeds that are never reported."""
