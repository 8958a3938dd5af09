# The space of "Less is More: One-shot Subgraph Reasoning on Large-scale Knowledge Graphs" (ICLR 2024),
# with autosub's additions off. docs/model.md lists what still departs from the paper.
name: paper
data: WN18RR
budget: 2h

sampler:
  heuristic: ppr
  r_V: {low: 0.02, high: 0.5, log: true}
  r_E: {low: 0.01, high: 1, log: true}
  fill: true
  prior: 0
  fanout: all

predictor:
  layers: [4, 6, 8, 10]
  aggregation: [max, mean, sum]
  message: [drum, nbfnet, redgnn]
  dim: [16, 32, 64, 128]
  attention: [4, 8, 16]     # suggested only with redgnn
  rank: all
  activation: [identity, relu, tanh]
  dropout: {low: 0, high: 0.5}
  start: [binary, relational]
  shortcut: [true, false]
  concatenate: [true, false]
  readout: [linear, dot]
  norm: false
  features: false
  outside: tied
  mask_unreached: false

training:
  lr: {low: 1e-4, high: 1e-2, log: true}
  small_entities: all
  cold_start: 0

search:
  strategy: two_stage
