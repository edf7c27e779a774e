"""A table that gives sequences, or whole files of them, their taxon ids."""

import os
import re

from hmmhive.errors import InputError
from hmmhive.formats.source import Path
from hmmhive.formats.tables import heading, quoted, read_table
from hmmhive.formats.taxdump import MAX_TAXON

_ID = re.compile(r"([0-9]{1,10})(?:[.,]0+)?")  # a data frame with gaps writes 9606.0
_NONE = {"", "-", "na", "n/a", "nan", "none", "null"}
_ID_HEADINGS = {"taxid", "taxon", "taxonid", "taxonomyid", "ncbitaxid", "organismid"}
_REMEDY = "Each line needs a name and then a taxon id, such as P69905 and 9606."


def read_taxon_map(path: Path) -> dict[bytes, int]:
    """Names are in the first column, and ids in the second or under a heading such as taxid."""
    name, column = os.fspath(path), 1
    taxa: dict[bytes, int] = {}
    for row, (line, cells) in enumerate(read_table(path)):
        if row == 0 and not any(map(_ID.fullmatch, cells[1:])) and len(cells) > 1:
            headed = [i for i, cell in enumerate(cells) if i and heading(cell) in _ID_HEADINGS]
            column = headed[0] if headed else 1
            continue
        if (cell := cells[column] if column < len(cells) else "").lower() in _NONE:
            continue
        if not (number := _ID.fullmatch(cell)) or int(number[1]) > MAX_TAXON:
            raise InputError(f"{name}, line {line}: {quoted(cell)} is not a taxon id. {_REMEDY}")
        key = cells[0].removeprefix(">").encode()
        if (taxon := int(number[1])) and key and taxa.setdefault(key, taxon) != taxon:
            raise InputError(
                f"{name}, line {line}: {quoted(cells[0])} has taxon {taxa[key]} on an earlier "
                f"line, and {taxon} here. Keep one of them."
            )
    if not taxa:
        raise InputError(f"{name}: gives no taxon. {_REMEDY}")
    return taxa
