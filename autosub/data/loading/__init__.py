"""The ways to get a `Dataset`: from a name, a file, a table or another dataset. Start at `load.py`."""
