"""What reading a damaged .npy file can raise. NumPy parses its header as Python."""

from tokenize import TokenError

DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, ArithmeticError),
    *(RuntimeError, MemoryError, SyntaxError, TokenError),
)
