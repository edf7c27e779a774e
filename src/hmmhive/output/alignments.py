"""Multiple alignments as text."""

import io
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyhmmer import easel

_WRAPPED = re.compile(rb"^([^>\n]+)\n(?=[^>])", re.MULTILINE)


def alignment_text(msa: "easel.MSA | None", format: str = "stockholm") -> bytes:
    """No alignment gives no text. `pfam` is Stockholm with one line for each sequence."""
    if msa is None:
        return b""
    text = io.BytesIO()  # not the output file, so that a full disk is an ordinary OSError
    easel_format: Any = "a2m" if format == "a3m" else format  # Easel's A2M has no dots
    msa.write(text, easel_format)
    return _WRAPPED.sub(rb"\1", text.getvalue()) if format == "a3m" else text.getvalue()
