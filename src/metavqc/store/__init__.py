"""What is kept on disk: atomic files, the run format and checkpoints."""
