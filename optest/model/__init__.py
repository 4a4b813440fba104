"""Tests, programs and results as plain data."""
