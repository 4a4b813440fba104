"""Ops that resample, rearrange or pick from images."""
