"""Searches for an input on which a kernel fails, and shrinks it."""
