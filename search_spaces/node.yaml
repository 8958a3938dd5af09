# Node classification. It needs no network. Use --data and --budget for your own graph and time.
name: node
task: node
data: wordnet-nodes
budget: 2m

sampler:                # the outer study
  method: [ns, labor0, labor1, labor_star, ladies, pladies, ppr]
  fanout: [5, 10, 20]                       # for NS and LABOR
  layer_nodes: [500, 1000, 2000]            # for LADIES and PLADIES
  subgraph_nodes: [16, 32, 64]              # for PPR

predictor:              # the inner study
  model: [sage, gcn]
  layers: [2, 3]
  aggregation: [mean, sum, max]             # for GraphSAGE
  dim: [32, 64, 128]
  level_features: [false, true]
  dropout: {low: 0.1, high: 0.7}
  input_dropout: {low: 0, high: 0.85}

training:
  lr: {low: 2e-3, high: 2e-2, log: true}
  l2: {low: 1e-6, high: 3e-2, log: true}
