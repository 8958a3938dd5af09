# ogbl-biokg, scored by OGB's Evaluator on its negatives. The ranges are a starting point: this space has
# run on small folders in the set's layout, never on the real set.
name: ogbl-biokg
data: ogbl-biokg
budget: 12h

sampler:
  r_V: {low: 0.003, high: 0.05, log: true}
  r_E: {low: 5e-4, high: 0.01, log: true}
  prior: {low: 0, high: 1}
  fanout: [5, 10, 20]

predictor:
  layers: [3, 4, 6]
  aggregation: [sum, mean, max]
  message: [nbfnet, redgnn, oneshot]
  dim: [32, 64]
  mask_unreached: [true, false]

training:
  lr: {low: 1e-3, high: 1e-2, log: true}
  batch_size: 32
