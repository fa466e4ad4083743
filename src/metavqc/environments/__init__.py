"""Environments: real Gymnasium ones, their spaces, and fast exact dynamics."""
