"""Write a database's entries as FASTA, as profiles, or as hmmpgmd's file with its map of names."""

import shutil
import tempfile
import time
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from typing import BinaryIO, NamedTuple

from xxhash import xxh3_128_intdigest

from hmmhive.database.profiles import ProfileDatabase
from hmmhive.database.sequences import SequenceDatabase
from hmmhive.formats.hmmpgmd import Totals
from hmmhive.formats.labels import qualified, split_label
from hmmhive.formats.sequences import SequenceBlock, fasta_record, spell
from hmmhive.native import core


class _Record(NamedTuple):
    labels: list[bytes]
    residues: bytes
    members: int


def export_entries(
    database: SequenceDatabase | ProfileDatabase,
    file: BinaryIO,
    positions: Iterable[int] | None = None,
) -> None:
    """All, or those at `positions`: sequences as FASTA, and profiles as HMMER's text."""
    if isinstance(database, ProfileDatabase):
        for hmm in database if positions is None else (database[p] for p in positions):
            hmm.write(file)
        return
    sources = database._sources

    def named(position: int, label: bytes, residues: bytes) -> tuple[bytes, bytes]:
        return qualified(sources.of(position) * sources.several, "").encode() + label, residues

    blocks = (block for block, _ in database._blocks())
    if positions is not None:
        entries = (named(p, database._label(p), database._codes(p)) for p in positions)
        blocks = (SequenceBlock.of([entry]) for entry in entries)
    elif sources.several:
        numbers = count()
        blocks = (SequenceBlock.of(named(next(numbers), *e) for e in block) for block in blocks)
    file.writelines(map(as_fasta, blocks))


def as_fasta(block: SequenceBlock) -> bytes:
    return core.fasta_text(spell(block.residues).encode(), block.lengths, block.labels)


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
    for block, _ in database._blocks():
        for (label, residues), members in zip(block, array("I", block.members), strict=True):
            yield _Record([label], residues, members)


def _distinct(database: SequenceDatabase) -> Iterator[_Record]:
    """In order of first appearance. Equal sequences may lie in different segments."""
    firsts, repeats, members = dict[int, int](), dict[int, list[int]](), array("I")
    for position, record in enumerate(_every(database)):
        members.append(record.members)
        first = firsts.setdefault(xxh3_128_intdigest(record.residues), position)
        if first != position:
            repeats.setdefault(first, []).append(position)
            members[first] |= record.members
    for first in firsts.values():
        labels = [database._label(position) for position in (first, *repeats.get(first, ()))]
        yield _Record(labels, database._codes(first), members[first])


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
            bits = f"{record.members:0{width}b}"[::-1]
            body.write(fasta_record(str(number), bits, letters))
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
