"""Finds the best knowledge-graph link predictor for a graph and a budget."""
