"""Ops that the catalogue lacks, with PyTorch references, and wrong and right kernels for them."""
