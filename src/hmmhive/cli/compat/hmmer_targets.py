"""Targets that only HMMER's command lines ask for: a run of a file, or a format of Easel's own."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pyhmmer import easel

from hmmhive.database import Database, SequenceDatabase, access
from hmmhive.database.build import database_of_entries
from hmmhive.errors import InputError
from hmmhive.formats.alignments import amino
from hmmhive.formats.labels import as_text, label_of, split_label
from hmmhive.formats.sequences import searchable
from hmmhive.notices import Notices


def restricted_range(
    labels: Iterable[bytes], count: int, file: str, values: Mapping[str, Any]
) -> range:
    """The positions that the hidden `--restrictdb_*` flags select. No index file is needed."""
    start, key = 0, values.get("--restrictdb_stkey", "0")
    if key != "0":
        keys = (map(as_text, split_label(label)[:2]) for label in labels)
        start = next((position for position, own in enumerate(keys) if key in own), -1)
    if start < 0:
        raise InputError(f"--restrictdb_stkey: {file} has no sequence named {key}.")
    length = values.get("--restrictdb_n", -1)
    return range(start, count if length < 0 else min(count, start + length))


def restricted_database(database: SequenceDatabase, values: Mapping[str, Any]) -> Database:
    """A database of its own, since HMMER counts only these targets in Z and the statistics."""
    labels = access.labels(database, range(len(database)))
    chosen = restricted_range(labels, len(database), database.name, values)
    sequences = zip(access.labels(database, chosen), access.residues(database, chosen), strict=True)
    return database_of_entries(sequences, Notices(warn=lambda _: None))  # it has warned already


def read_by_easel(path: str, format: Any, notices: Notices) -> Database:
    """`ncbi` is a BLAST database of version 4, and `daemon` is FASTA with `//` after a record."""

    def sequences() -> Iterator[tuple[bytes, bytes]]:
        try:
            with easel.SequenceFile(path, format=format, digital=True, alphabet=amino()) as file:
                yield from ((label_of(found), bytes(found.sequence)) for found in file)
        except (OSError, ValueError, EOFError, RuntimeError) as error:
            raise InputError(f"{path}: cannot be read in {format} format ({error}).") from error

    return database_of_entries(searchable(sequences(), path, notices), notices)
