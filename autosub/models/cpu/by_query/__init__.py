"""The standard predictor in one kernel, which takes a batch's queries one at a time from edges to gradient.

One query's states fit in a core's own cache, and a thread takes the GIL once for a batch instead of once for each op.
`Predictor.scores` and `Predictor.loss` are the definition that this is tested against.
"""
