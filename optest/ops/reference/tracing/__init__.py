"""Turns a call of the user's NumPy or PyTorch function into a graph of known ops."""
