"""The fused Triton back end. Each op here has its definition in `models/plain.py`."""
