"""A harness for testing tensor kernels."""
