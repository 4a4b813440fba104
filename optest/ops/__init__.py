"""One record per op, one module per family, and the means to evaluate them."""
