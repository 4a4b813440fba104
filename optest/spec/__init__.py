"""From case files to tests, and from a test to its input values."""
