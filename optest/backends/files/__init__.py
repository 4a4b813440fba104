"""Backend files: `kernels.yaml` says how to call code as it already is."""
