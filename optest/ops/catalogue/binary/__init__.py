"""Functions of elements that broadcast against each other, and their gradients."""
