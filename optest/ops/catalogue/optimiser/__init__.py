"""One step of an optimiser, which mutates the weights and its own state."""
