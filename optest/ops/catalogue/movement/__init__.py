"""Ops that move or pick elements."""
