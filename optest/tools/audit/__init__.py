"""Which wrong answers a suite would let through, and what it never tries."""
