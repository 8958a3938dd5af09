"""Scorers look beyond a query's subgraph, and a combiner merges what they find with the predictor's answers.

`scorer.py` has the interface, and `registry.py` lists the built-in scorers. `popularity.py` is the shortest example,
and docs/extending.md walks through writing one. A scorer's *figures* are the numbers by which it describes a candidate.
"""
