"""Runs programs in float64, in blocks, and works out the error to allow."""
