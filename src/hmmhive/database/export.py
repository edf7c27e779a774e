"""Write sequences as hmmpgmd's database file, with the map from its numbers to names."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_
from typing import BinaryIO, NamedTuple

from hmmhive.database.sequences import SequenceDatabase
from hmmhive.formats.hmmpgmd import Totals
from hmmhive.formats.labels import split_label
from hmmhive.formats.sequences import SequenceBlock, spell

_LINE = 60


class _Record(NamedTuple):
    labels: list[bytes]
    residues: bytes
    members: int


def export_hmmpgmd(
    database: SequenceDatabase, file: BinaryIO, id_map_file: BinaryIO | None = None
) -> None:
    """A set of several databases has each distinct sequence once; a single one has every entry."""
    sizes = database.member_sizes
    records = _distinct(database) if len(sizes) > 1 else _every(database)
    _write(records, sizes, file, id_map_file)


def export_blocks(
    blocks: Iterable[SequenceBlock], file: BinaryIO, id_map_file: BinaryIO | None = None
) -> None:
    """Sequences straight from a reader, as one database."""
    records = (_Record([label], residues, 1) for block in blocks for label, residues in block)
    _write(records, None, file, id_map_file)


def _every(database: SequenceDatabase) -> Iterator[_Record]:
    ids, shard = database._container["sequence_ids"].cast("I"), database._whole
    next_copy = list(shard.copy_starts)  # a sequence's copies are in order of position
    for position, sequence in enumerate(ids):
        residues = database._codes(sequence)
        yield _Record([database._label(position)], residues, shard.members[next_copy[sequence]])
        next_copy[sequence] += 1


def _distinct(database: SequenceDatabase) -> Iterator[_Record]:
    shard = database._whole
    for sequence in range(len(shard.starts) - 1):
        copies = slice(shard.copy_starts[sequence], shard.copy_starts[sequence + 1])
        yield _Record(
            [database._label(position) for position in shard.positions[copies]],
            database._codes(sequence),
            reduce(or_, shard.members[copies], 0),
        )


def _write(
    records: Iterable[_Record], sizes: list[int] | None, file: BinaryIO, id_map: BinaryIO | None
) -> None:
    """Both files start with totals, so their bodies are spooled."""
    width = len(sizes) if sizes else 1
    memberships: Counter[int] = Counter()
    residues = 0
    with tempfile.TemporaryFile() as body, tempfile.TemporaryFile() as names:
        for number, record in enumerate(records, 1):
            letters = spell(record.residues)
            lines = (f"{letters[i : i + _LINE]}\n" for i in range(0, len(letters), _LINE))
            bits = f"{record.members:0{width}b}"[::-1]
            body.write(f">{number} {bits}\n{''.join(lines)}".encode())
            for name, _, description in map(split_label, record.labels if id_map else []):
                names.write(b"%d %b %b\n" % (number, name, description))
            memberships[record.members] += 1
            residues += len(letters)
        counts = [sum(n for bits, n in memberships.items() if bits >> i & 1) for i in range(width)]
        totals = Totals(residues, memberships.total(), tuple(counts), tuple(sizes or counts))
        file.write(totals.line(time.ctime()))
        body.seek(0)
        shutil.copyfileobj(body, file)
        if id_map:
            id_map.write(b"%d\n" % totals.sequences)
            names.seek(0)
            shutil.copyfileobj(names, id_map)
