"""The training loop that every study shares, with its trainers and genomes."""
