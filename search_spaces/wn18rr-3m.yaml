# One config for `autosub train`, which takes under three minutes on two cores.
data: WN18RR

sampler:
  r_V: 0.025
  r_E: 1

predictor:
  layers: 6
  dim: 32

training:
  lr: 0.008
  batch_size: 32
  queries: 352000
