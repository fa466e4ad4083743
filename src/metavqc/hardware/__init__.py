"""Trained classifiers on quantum devices: compilation, emulation and live runs on Braket."""
