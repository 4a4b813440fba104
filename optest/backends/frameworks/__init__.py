"""Backends that run a framework's own kernels.

Each framework has a `<name>_backend` module, which runs programs, and a `<name>_kernels` module,
whose `KERNELS` maps ops onto the library. Both import the framework, so only a worker loads them.
"""
