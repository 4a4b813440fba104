"""Verdicts as data: what is wrong with the outputs of a kernel, if anything."""
