"""Circuits and their lowering to Programs. Cirq is the one form that all others are turned into."""
