# The default search. It needs no network. Use --data and --budget for your own graph and time.
name: kg
data: wordnet-small
budget: 3m
scorers: auto           # whichever of them pay on validation

sampler:                # the outer study
  r_V: {low: 1e-5, high: 1, log: true}
  r_E: {low: 1e-5, high: 1, log: true}
  prior: {low: 0, high: 1}
  analogy: {low: 0.02, high: 0.6}    # never 0: weights trained without its features would misjudge it
  fanout: [5, 10, 20, all]

predictor:              # the inner study
  layers: [4, 6, 8]
  aggregation: [sum, mean, max]
  message: [drum, nbfnet, redgnn]
  dim: [16, 32, 64]
  rank: [2, auto]
  dropout: [0, 0.15, 0.3]
  mask_unreached: [true, false]
  rules: true           # at equal time neither of these loses, even in a short training
  degree_scaling: true

training:
  lr: {low: 3e-3, high: 1.2e-2, log: true}
  batch_size: 32
  focus: 0.5
  matching: [0, 0.9]

search:
  # The two ranges above are narrowed, for each graph, to the part that keeps this many entities and edges.
  entities: [100, 2000]
  edges: [1000, 40000]
