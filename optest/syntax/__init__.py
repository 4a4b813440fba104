"""YAML with line numbers, scalars as people type them, and safe expressions."""
