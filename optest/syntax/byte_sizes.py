"""Numbers of bytes, as people write them."""

import re


def parse_size(text: str) -> int:
    """Raises ValueError."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([kmg]?)(?:i?b)?", text.strip().lower())
    if match is None:
        raise ValueError(f"'{text}' is not a size such as 4096, 512KiB or 2MiB")
    return int(float(match[1]) * 1024 ** " kmg".index(match[2] or " "))
