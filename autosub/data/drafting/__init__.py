"""A `Draft` is a dataset that is not stored yet. Here it is tidied, examined and written."""
