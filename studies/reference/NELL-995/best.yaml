# The winner: trial 36, fully trained.
# Measured:
#   coverage: 0.8204
#   entities: 1136
#   edges: 6326
#   sampling_ms: 0.7108
#   entity_ratio: 0.01526
#   edge_ratio: 0.02113
#   valid_mrr: 0.5629
#   valid_hits_at_1: 0.4963
#   valid_hits_at_3: 0.6022
#   valid_hits_at_10: 0.6722
#   valid_popularity_mrr: 0.2295
#   train_seconds: 3035
#   peak_memory_mb: 171.5
#   queries: 1124928
#   iterations_per_second: 11.86
#   latency_ms: 3.23
#   parameters: 1529844
format: 1
task: link
data: NELL-995
seed: 0
sampler:
  heuristic: ppr
  restart: 0.15
  r_V: 0.0208378116938951
  r_E: 0.15530004409465653
  mass: 1.0
  fill: false
  prior: 1.0
  analogy: 0.02
  fanout: 20
  thinning: labor_ppr
  estimator: hajek
  leave_out: auto
  per_relation:
    value:
      concept:athleteplayssport:
        tail:
          r_E: 0.007522815644249656
        head:
          r_E: 0.017858335894386616
      concept:teamplaysinleague:
        head:
          r_E: 0.019592057617017863
      concept:athleteplaysinleague:
        tail:
          r_V: 0.010425623387790198
      concept:organizationheadquarteredincity:
        head:
          r_V: 0.005212811693895099
      concept:organizationhiredperson:
        head:
          r_V: 0.010425623387790198
      concept:personborninlocation:
        head:
          r_V: 0.010425623387790198
      concept:worksfor:
        head:
          r_V: 0.0026064058469475494
predictor:
  layers: 8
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
  lr: 0.005476
  weight_decay: 0.03
  batch_size: 32
  queries: 1124928
  warmup: 0.00085
  hold: 0.0456
  full_size: 0.20487
  focus: 0.8
  small_entities: 400
