# The winner: trial 0, fully trained.
# Measured:
#   vertices: 172.7
#   edges: 536
#   sampling_ms: 0.005855
#   vertices_0: 113.7
#   vertices_1: 148.7
#   vertices_2: 172.7
#   edges_0: 223.3
#   edges_1: 312.7
#   valid_micro_f1: 0.275
#   valid_macro_f1: 0.2137
#   valid_majority_micro_f1: 0.275
#   train_seconds: 0.00948
#   peak_memory_mb: 0.1966
#   queries: 1280
#   iterations_per_second: 1170
#   latency_ms: 0.01491
#   parameters: 243
format: 1
task: node
data: /data/nodes.npz
seed: 0
sampler:
  method: labor0
  fanout: 2
  estimator: hajek
  layer_dependency: false
  scoring_fanout: 20
predictor:
  model: sage
  layers: 2
  aggregation: mean
  dim: 16
  level_features: false
  norm: false
  dropout: 0.5
  input_dropout: 0.0
training:
  lr: 0.004
  weight_decay: 0.0
  batch_size: 128
  queries: 1280
  warmup: 0.05
  hold: 0.0
  l2: 0.0
