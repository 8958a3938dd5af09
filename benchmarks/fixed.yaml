# What a search has to beat: one untuned config, which gets the whole budget for its training. Do not tune it.
format: 1
sampler: {prior: 0.5, analogy: 0.2}
predictor: {rules: true, degree_scaling: true}
training: {lr: 0.006, batch_size: 32, focus: 0.5}
