"""Link prediction: rank the answers of (head, relation, ?).

Start with `task.py`, which holds the data, and `learner.py`, which trains and runs one config on it. Then, by topic:

- Choosing training queries: `focus.py`, `matching.py` and `cold_start.py`.
- A model's output for a batch of queries: `answer_distribution.py`.
- Scorers: `scorer_selection.py` chooses them, `combining.py` fits their combiners, and `ensemble.py` applies both.
- Evaluation: `heldout.py` prepares the queries, `evaluation.py` ranks them, and `metrics.py` sums the ranks up.
- Answering a user: `predicting.py`, with `answer_order.py` and `reasons.py`.

Two conventions hold throughout. A query's `head` is its given entity, whichever end of the triple that is. Its
`relation` is *directed*: 2r asks for the tails of relation r, and 2r + 1 for its heads. So `relation ^ 1` reverses a
query, and `relation >> 1` is r.
"""
