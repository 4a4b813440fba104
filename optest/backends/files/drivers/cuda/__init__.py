"""`type: cuda`, and in `kernels/` the built-in backend of that name.

nvcc and the emulator both build a shared library from the same text, in which a bare kernel is
launched by a few lines of host code. So a GPU adds only device memory and synchronisation. Where
there is no nvcc, NVRTC builds bare kernels, and CuPy launches them.
"""
