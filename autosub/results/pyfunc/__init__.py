"""The winner as an MLflow model."""
