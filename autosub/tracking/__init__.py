"""Mirrors a study to MLflow."""
