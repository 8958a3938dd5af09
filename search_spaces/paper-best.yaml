# The one-shot authors' best model for WN18RR, as one config for `autosub train`.
data: WN18RR

sampler:
  r_V: 0.1
  r_E: 1
  fill: true

predictor:
  layers: 8
  aggregation: sum
  message: oneshot
  dim: 256
  attention: 8
  update: gru
  activation: identity
  start: relational
  shortcut: true
  readout: dot
  norm: false
  features: false
  outside: tied
  mask_unreached: false

training:
  lr: 1e-4
  small_entities: all
  cold_start: 0
