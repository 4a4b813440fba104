"""Ops that choose experts and tokens, and the product that runs the experts."""
