"""hmmsearch's and phmmer's hidden `--restrictdb_*` flags: search a run of the targets alone."""

import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

from hmmhive.database import Database, SequenceDatabase, open_database
from hmmhive.database.container import ContainerWriter
from hmmhive.database.sequences import write_sequences
from hmmhive.errors import InputError
from hmmhive.formats.labels import as_text, split_label
from hmmhive.formats.sequences import SequenceBlock
from hmmhive.notices import Notices

_BLOCK = 10_000


def restricted_range(
    keys: Iterable[tuple[str, ...]], count: int, file: str, values: Mapping[str, Any]
) -> range:
    """The positions to search. `keys` holds each target's name and accession."""
    start, wanted = 0, values.get("--restrictdb_stkey", "0")
    if wanted != "0":
        start = next((position for position, own in enumerate(keys) if wanted in own), -1)
    if start < 0:
        raise InputError(f"--restrictdb_stkey: {file} has no sequence named {wanted}.")
    length = values.get("--restrictdb_n", -1)
    return range(start, count if length < 0 else min(count, start + length))


def restricted_database(database: SequenceDatabase, values: Mapping[str, Any]) -> Database:
    """A database of its own, since HMMER counts only these targets in Z and the statistics."""
    labels = (split_label(database._label(position)) for position in range(len(database)))
    keys = ((as_text(name), as_text(accession)) for name, accession, _ in labels)
    positions = restricted_range(keys, len(database), database.name, values)
    ids = database._container["sequence_ids"].cast("I")

    def block(start: int) -> SequenceBlock:
        return SequenceBlock.of(
            (database._label(position), database._entry("residues", "starts", ids[position]))
            for position in positions[start : start + _BLOCK]
        ).in_member(0)

    with tempfile.NamedTemporaryFile(suffix=".hive") as file, tempfile.TemporaryFile() as spool:
        blocks = map(block, range(0, len(positions), _BLOCK))
        output: Any = file
        silent = Notices(warn=lambda _: None)
        write_sequences(ContainerWriter(output), blocks, [len(positions)], spool, silent)
        file.flush()
        return open_database(file.name)
