"""Wrong kernels, one module for each kind of fault."""
