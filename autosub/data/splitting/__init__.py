"""The ways to divide triples into training, validation and test. `choose.py` picks one."""
