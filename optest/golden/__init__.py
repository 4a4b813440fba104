"""Expected values, and the store that keeps them."""
