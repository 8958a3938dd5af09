# The winner: trial 24, fully trained.
# Measured:
#   coverage: 0.7881
#   entities: 842
#   edges: 2841
#   sampling_ms: 0.2178
#   entity_ratio: 0.02076
#   edge_ratio: 0.01636
#   valid_mrr: 0.5611
#   valid_hits_at_1: 0.4998
#   valid_hits_at_3: 0.5928
#   valid_hits_at_10: 0.674
#   valid_popularity_mrr: 0.02309
#   train_seconds: 2739
#   peak_memory_mb: 87.42
#   queries: 2778720
#   iterations_per_second: 32.72
#   latency_ms: 0.8967
#   parameters: 707230
format: 1
task: link
data: WN18RR
seed: 0
sampler:
  heuristic: ppr
  restart: 0.15
  r_V: 0.021869375477699154
  r_E: 0.1196003915471872
  mass: 1.0
  fill: false
  prior: 0.0
  analogy: 0.02
  fanout: 20
  thinning: labor_ppr
  estimator: hajek
  leave_out: auto
  per_relation:
    value:
      _has_part:
        head:
          r_E: 0.009374100305176485
      _instance_hypernym:
        tail:
          r_V: 0.01094701545896102
      _member_of_domain_region:
        tail:
          r_V: 0.01094701545896102
predictor:
  layers: 6
  aggregation: sum
  degree_scaling: true
  message: nbfnet
  dim: 64
  rank: auto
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
  mask_unreached: true
training:
  lr: 0.005971
  weight_decay: 0.03
  batch_size: 32
  queries: 2778720
  warmup: 0.00052
  hold: 0.02828
  full_size: 0.19433
  focus: 0.8
  small_entities: 400
