"""The fused Numba back end. Each op here has its definition in `models/plain.py`."""
