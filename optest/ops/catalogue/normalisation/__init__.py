"""Softmax and the norms, and their gradients."""
