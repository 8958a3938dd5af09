# One space for an hour on two cores, on WN18RR, NELL-995 or FB15k-237: give the graph as --data.
name: benchmark
data: WN18RR
budget: 1h

sampler:
  r_V: {low: 1e-5, high: 1, log: true}
  r_E: {low: 1e-5, high: 1, log: true}
  prior: {low: 0, high: 1}
  analogy: {low: 0.02, high: 0.7}
  fanout: [10, 20, all]

predictor:
  layers: [3, 4, 6, 8]
  aggregation: [sum, mean, max]
  dim: [32, 64]
  mask_unreached: [true, false]

training:
  lr: {low: 3e-3, high: 1.2e-2, log: true}
  batch_size: 32
  focus: 0.9      # nine queries in ten follow validation's relations

search:
  explore: 0.2
  entities: [400, 2000]
  edges: [6000, 40000]
