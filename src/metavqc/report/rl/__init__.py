"""The report of the reinforcement-learning study."""
