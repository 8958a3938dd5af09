"""Typed settings, and the YAML format of spaces and configs."""
