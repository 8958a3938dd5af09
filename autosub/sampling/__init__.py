"""A graph and queries become a batch of subgraphs."""
