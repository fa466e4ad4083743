"""Circuits, written once in Cirq, and their lowering to Programs."""
