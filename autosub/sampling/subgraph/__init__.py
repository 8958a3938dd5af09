"""The one-shot sampler, which cuts out one subgraph for each query."""
