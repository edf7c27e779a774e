"""Sizes as people write them."""

import re

from hmmhive.errors import OptionError


def parse_size(given: int | str, what: str) -> int:
    """Bytes, from text such as 500M or 8G. `what` is what the error calls the setting."""
    text = str(given).strip().upper()
    size = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", text, re.ASCII)
    if size is None or not (count := int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " "))):
        raise OptionError(f"{what} must be a size such as 500M or 8G, not {given!r}.")
    return min(count, 2**62)
