# The winner: trial 1, fully trained.
# Measured:
#   coverage: 0.42
#   entities: 24
#   edges: 92.52
#   sampling_ms: 0.03115
#   entity_ratio: 0.4
#   edge_ratio: 0.09577
#   valid_mrr: 0.07634
#   valid_hits_at_1: 0.01
#   valid_hits_at_3: 0.055
#   valid_hits_at_10: 0.155
#   valid_popularity_mrr: 0.07937
#   train_seconds: 0.06291
#   peak_memory_mb: 0.9748
#   queries: 320
#   iterations_per_second: 323.2
#   latency_ms: 0.04277
#   parameters: 3622
format: 1
task: link
data: /data/links
seed: 0
sampler:
  heuristic: ppr
  restart: 0.15
  r_V: 0.4
  r_E: auto
  mass: 1.0
  fill: false
  prior: 0.5
  fanout: 3
  thinning: labor0
  estimator: hajek
  leave_out: auto
predictor:
  layers: 2
  aggregation: sum
  message: redgnn
  dim: 16
  attention: 8
  update: linear
  norm: true
  activation: relu
  dropout: 0.0
  start: relational
  shortcut: true
  concatenate: false
  readout: mlp
  features: true
  outside: popularity
  mask_unreached: true
training:
  lr: 0.004
  weight_decay: 0.0
  batch_size: 16
  queries: 320
  warmup: 0.05
  hold: 0.0
  full_size: 0.2
  small_entities: 256
