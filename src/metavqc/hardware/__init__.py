"""Devices: their calibration, routing, native gates and noise."""
