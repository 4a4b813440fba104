"""Ops on narrow values that share scales: for each tensor, row, group or block."""
