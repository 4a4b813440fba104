"""One test on all backends, from its inputs to its results."""
