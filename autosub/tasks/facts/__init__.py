"""Judges whole triples: their probabilities, the most probable missing ones, and the least credible known ones."""
