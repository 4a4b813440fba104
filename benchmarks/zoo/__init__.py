"""Wrong and right kernels, for measuring the verdicts of the shipped suite."""
