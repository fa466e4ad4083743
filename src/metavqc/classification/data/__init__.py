"""Data sets, from a download or a user's file to the angles that a circuit reads."""
