"""Backends that run a framework's own kernels.

Each has a `backend`, which runs programs, and `kernels`, which map ops onto the library. Both
import the framework, so only a worker loads them.
"""
