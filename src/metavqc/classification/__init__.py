"""Circuits that classify: data, structure search, Adam and the classical controls."""
