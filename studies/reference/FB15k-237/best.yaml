# The winner: trial 30, fully trained.
# It began with the weights of trial 21, so `train` rebuilds it closely but not exactly.
# Measured:
#   coverage: 0.8214
#   entities: 994.6
#   edges: 23552
#   sampling_ms: 1.553
#   entity_ratio: 0.06857
#   edge_ratio: 0.04328
#   valid_mrr: 0.3706
#   valid_hits_at_1: 0.2804
#   valid_hits_at_3: 0.4112
#   valid_hits_at_10: 0.5489
#   valid_popularity_mrr: 0.213
#   train_seconds: 2080
#   peak_memory_mb: 170.2
#   queries: 484128
#   iterations_per_second: 7.396
#   latency_ms: 5.849
#   parameters: 1217530
format: 1
task: link
data: FB15k-237
seed: 0
sampler:
  heuristic: ppr
  restart: 0.15
  r_V: 0.07921406411582213
  r_E: 0.05475074876430921
  mass: 1.0
  fill: false
  prior: 0.5
  analogy: 0.02
  fanout: all
  leave_out: auto
  per_relation:
    value:
      /award/award_category/winners./award/award_honor/ceremony:
        tail:
          r_E: 0.013687227826470427
        head:
          r_V: 0.009927611168562564
      /award/award_nominee/award_nominations./award/award_nomination/award_nominee:
        tail:
          r_E: 0.027374455652940853
      /film/film/genre:
        head:
          r_E: 0.013687227826470427
      /music/genre/artists:
        tail:
          r_E: 0.013687227826470427
      /olympics/olympic_sport/athletes./olympics/olympic_athlete_affiliation/country:
        head:
          r_V: 0.004963805584281282
          r_E: 0.0005934990720834941
      /people/person/profession:
        head:
          r_E: 0.013584330154530254
        tail:
          r_V: 0.019786280592899
      /award/award_ceremony/awards_presented./award/award_honor/award_winner:
        tail:
          r_V: 0.039572561185798
        head:
          r_V: 0.039572561185798
      /award/award_nominee/award_nominations./award/award_nomination/award:
        tail:
          r_V: 0.039572561185798
      /education/educational_degree/people_with_this_degree./education/education/institution:
        tail:
          r_V: 0.019786280592899
      /education/educational_institution/students_graduates./education/education/major_field_of_study:
        tail:
          r_V: 0.019786280592899
        head:
          r_V: 0.039572561185798
      /education/educational_institution/students_graduates./education/education/student:
        head:
          r_V: 0.019786280592899
      /film/actor/film./film/performance/film:
        tail:
          r_V: 0.039572561185798
        head:
          r_V: 0.019786280592899
      /film/film/language:
        tail:
          r_V: 0.039572561185798
      /film/film/release_date_s./film/film_regional_release_date/film_release_region:
        tail:
          r_V: 0.039572561185798
      /government/legislative_session/members./government/government_position_held/district_represented:
        head:
          r_V: 0.009927611168562564
      /influence/influence_node/influenced_by:
        tail:
          r_V: 0.039572561185798
      /people/person/places_lived./people/place_lived/location:
        tail:
          r_V: 0.039572561185798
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
  lr: 0.003949
  weight_decay: 0.03
  batch_size: 32
  queries: 484128
  warmup: 0.00139
  hold: 0.02545
  full_size: 0.15778
  focus: 0.8
  small_entities: 400
