"""Right kernels, which differ as real ones do."""
