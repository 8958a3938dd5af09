# The winner: trial 2, fully trained.
# Measured:
#   coverage: 1
#   entities: 26.87
#   edges: 165.2
#   sampling_ms: 0.1165
#   entity_ratio: 0.2133
#   edge_ratio: 0.214
#   valid_mrr: 0.9819
#   valid_hits_at_1: 0.9565
#   valid_hits_at_3: 1
#   valid_hits_at_10: 1
#   valid_popularity_mrr: 0.07786
#   train_seconds: 0.5298
#   peak_memory_mb: 14.34
#   queries: 1024
#   iterations_per_second: 60.81
#   latency_ms: 0.1984
#   parameters: 186812
format: 1
task: link
data: /tmp/stored/people.csv
seed: 0
sampler:
  heuristic: ppr
  restart: 0.15
  r_V: 0.7071067811865476
  r_E: 0.7071067811865476
  mass: 1.0
  fill: false
  prior: 0.0
  analogy: 0.31
  fanout: all
  leave_out: auto
predictor:
  layers: 8
  aggregation: sum
  degree_scaling: true
  message: redgnn
  dim: 64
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
  rules: true
  outside: popularity
  mask_unreached: false
training:
  lr: 0.005783
  weight_decay: 0.0
  batch_size: 32
  queries: 1024
  warmup: 0.05
  hold: 0.0
  full_size: 0.21875
  focus: 0.5
  small_entities: 256
