"""The three studies. Each has its settings, its problem and its runs."""
