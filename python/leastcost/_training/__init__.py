"""Weights and samples for training."""
