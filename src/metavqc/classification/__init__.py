"""Data sets for classification, from files to features."""
