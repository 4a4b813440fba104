"""Dtypes, rounding, generators and layouts."""
