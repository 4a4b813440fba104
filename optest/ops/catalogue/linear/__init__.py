"""Matrix products, and the ops that are built on them or slide a window as they do."""
