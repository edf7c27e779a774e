"""What the name of an output file asks for: a format, and perhaps compression."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any, BinaryIO

from hmmhive.errors import OptionError
from hmmhive.output.formats import FORMATS

_EXTENSIONS = {name: each.extensions.split() for name, each in FORMATS.items() if each.extensions}
_FORMAT_OF = {ending: format for format, endings in _EXTENSIONS.items() for ending in endings}
_FASTA = ("fa", "fasta", "faa", "fas", "mfa")  # which say nothing of alignment
_COMPRESSIONS = ("gz", "bz2", "xz", "zst")


def _endings(path: str) -> tuple[str, str]:
    """The extension that names a format, and the one that names a compression."""
    endings = ["", "", *os.path.basename(path).lower().split(".")[1:]]
    return (endings[-2], endings[-1]) if endings[-1] in _COMPRESSIONS else (endings[-1], "")


def format_of(path: str, aligned: bool = False) -> str | None:
    """With `aligned`, the file is known to be for an alignment."""
    extension, _ = _endings(path)
    return "afa" if aligned and extension in _FASTA else _FORMAT_OF.get(extension)


def required_format(path: str, format: str | None, remedy: str) -> str:
    """`format` if there is one, else what the extension says. `remedy` is how to give one."""
    format = format or format_of(path)
    if format is None:
        known = ", ".join("." + endings[0] for endings in _EXTENSIONS.values())
        raise OptionError(
            f"{path}: its extension names no format. Use one of {known}; or {remedy}."
        )
    if format == "parquet" and (compression := _endings(path)[1]):
        raise OptionError(f"{path}: Parquet is compressed already. Drop the .{compression}.")
    return format


def compressing(file: BinaryIO, path: str) -> AbstractContextManager[BinaryIO]:
    """What to write to, so that `file` gets what `path` asks for. It leaves `file` open."""
    compression: Any = _endings(path)[1]
    if not compression:
        return nullcontext(file)
    from xopen import xopen

    return xopen(file, "wb", format=compression, threads=0)
