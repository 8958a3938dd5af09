"""Scorers look beyond a query's subgraph, and a combiner merges what they find with the predictor's answers."""
