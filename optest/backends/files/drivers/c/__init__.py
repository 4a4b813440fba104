"""Builds and calls C and C++."""
