"""Picks the entry for a test, and works out its buffers and arguments."""
