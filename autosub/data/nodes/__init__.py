"""Graphs whose nodes have features and labels."""
