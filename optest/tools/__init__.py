"""Commands that are built on the engine."""
