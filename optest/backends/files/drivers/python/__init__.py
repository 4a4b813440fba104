"""`type: python`: a function, a class or a Triton kernel, on NumPy, torch, CuPy or JAX arrays."""
