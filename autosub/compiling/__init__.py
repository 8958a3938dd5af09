"""Compiles kernels before their first call, on all cores. Left to itself, Numba compiles them one after another.

`kernels.json` lists them with their arguments' types, in *groups*: `link`, `scorers` and `node` for what a search
uses, and `answers` for what a saved model adds. `scripts/list_kernels.py` writes it. It is only a head start: a kernel
that the list lacks, or has wrong, compiles at its first call.
"""
