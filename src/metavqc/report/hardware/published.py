"""Table 4 of Mordacci and Amoretti (2025), for comparison only."""

DATASET, PRESET, METHOD = "organamnist", "paper", "pso-80"
SHOTS, SAMPLES = 1024, 100
# The first is their simulation. They ran the others on the real devices.
ACCURACY = {"ideal": 0.74, "ankaa-3": 0.74, "garnet": 0.74}
