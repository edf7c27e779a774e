"""Side files: small tables, as programs write them and as spreadsheets and Windows save them."""

import csv
import os
import re
from collections.abc import Iterator
from itertools import islice

from hmmhive.errors import InputError
from hmmhive.formats.source import Path, open_decompressed, refuse_url

MAX_TABLE_BYTES = 1 << 30

Row = tuple[int, list[str]]  # the number of its line, and its cells

_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")
_PADDING = " \t\xa0\ufeff\u200b\x1a"
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "mac_roman"]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: Path) -> str:
    """The whole file, which may be compressed."""
    from charset_normalizer import from_bytes

    name = os.fspath(path)
    refuse_url(name)
    try:
        with open_decompressed(name) as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except Exception as error:  # each decompressor has its own exception types
        cause = getattr(error, "strerror", None) or f"cannot be read to its end ({error})"
        raise InputError(f"{name}: {cause}.") from error
    if len(data) > MAX_TABLE_BYTES:
        raise InputError(f"{name}: holds over 1 GB, the limit for a table. Is it the right file?")
    if data.startswith(_WORKBOOKS):
        raise InputError(f"{name}: is a workbook or a zip archive. Save it as tab-separated text.")
    decoded = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError(f"{name}: is not text. Save it as tab-separated text, in UTF-8.")
    return text


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Those that are not blank, with their numbers."""
    numbered = enumerate((found[1] for found in _LINE.finditer(text)), 1)
    return ((number, line) for number, line in numbered if line.strip(_PADDING))


def rows_of(text: str, name: str) -> Iterator[Row]:
    """Cells are separated by tabs, semicolons, commas, bars or else blanks.

    Comments and empty rows are left out, and so are empty cells at the end of a row.
    """
    sample = list(islice((x for _, x in lines_of(text) if not x.startswith(("#", "sep="))), 50))
    mark = next((c for c in "\t;,|" if sum(c in line for line in sample) * 2 > len(sample)), "")
    mark = mark or "\t" * any("\t" in line for line in sample)
    margin = None
    for number, line in lines_of(text):
        if mark and '"' in line:
            try:
                cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{name}, line {number}: {error}. Is it a table?") from error
        else:
            cells = line.split(mark) if mark in line and mark else line.split()
        cells = [cell.strip(_PADDING) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or cells[0].startswith(("#", "sep=")):
            continue
        empty = next(i for i, cell in enumerate(cells) if cell)
        margin = empty if margin is None else min(margin, empty)
        yield number, cells[margin:]


def read_table(path: Path) -> Iterator[Row]:
    return rows_of(read_text(path), os.fspath(path))


def heading(cell: str) -> str:
    """A column's name, however it is spelled."""
    return re.sub(r"[\W_]+", "", cell).lower()


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")
