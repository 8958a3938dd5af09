# ogbl-wikikg2, scored by OGB's Evaluator on its negatives. The ranges are a starting point: this space has
# run on small folders in the set's layout, never on the real set.
name: ogbl-wikikg2
data: ogbl-wikikg2
budget: 12h

sampler:
  r_V: {low: 1e-4, high: 2e-3, log: true}
  r_E: {low: 6e-5, high: 2e-3, log: true}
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
