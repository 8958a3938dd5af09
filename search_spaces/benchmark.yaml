# One space for an hour on two cores, on WN18RR, NELL-995 or FB15k-237: give the graph as --data.
# What pays only in a long training is fixed, since a trial of seconds would vote against it.
name: benchmark
data: WN18RR
budget: 1h

sampler:
  r_V: {low: 1e-5, high: 1, log: true}
  r_E: {low: 1e-5, high: 1, log: true}
  prior: [0, 0.5, 1]
  analogy: [0.02, 0.2, 0.6]
  fanout: [20, all]

predictor:
  layers: [6, 8]  # four would win the short trials on WN18RR, and end well behind
  dim: 64
  degree_scaling: true
  rules: [true, false]

training:
  lr: {low: 3e-3, high: 6e-3, log: true}
  weight_decay: 0.03
  batch_size: 32
  small_entities: 400
  focus: 0.8      # at both ends of training, four queries in five follow validation's relations

search:
  explore: 0.2
  sample: 3000
  entities: [800, 1600]
  edges: [20000, 50000]
