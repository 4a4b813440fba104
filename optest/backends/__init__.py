"""Kernels under test. Nothing here ever sees a reference or an expected value."""
