"""Poison and guard bands for the outputs that Python kernels allocate themselves.

Without poison, an element that is never written could hold the right value from the run before.
"""
