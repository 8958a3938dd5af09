"""Losses, metrics, the training loop and the saved model."""
