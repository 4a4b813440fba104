"""Times the kernels that pass, searches `tune`, and compares with a saved baseline."""
