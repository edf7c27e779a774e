"""A database of protein sequences, in which identical sequences are stored once."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import BinaryIO, NamedTuple

from hmmhive.database.base import BaseDatabase
from hmmhive.database.container import ContainerWriter
from hmmhive.database.shards import Shard
from hmmhive.formats.labels import as_text, split_label
from hmmhive.formats.sequences import SequenceBlock, spell
from hmmhive.formats.source import CHUNK_BYTES
from hmmhive.native import core
from hmmhive.notices import Notices

MAX_MEMBERS = 32


class Protein(NamedTuple):
    name: str
    accession: str
    description: str
    sequence: str


class SequenceDatabase(BaseDatabase):
    """One or more member databases (at most 32) over one set of sequences."""

    @property
    def residues(self) -> int:
        """Residues of all entries, counting every copy of a repeated sequence."""
        return int(self._container.manifest["residues"])

    @property
    def member_sizes(self) -> list[int]:
        """The search space Z of each member database."""
        return list(self._container.manifest["member_sizes"])

    def __getitem__(self, position: int) -> Protein:
        name, accession, description = map(as_text, split_label(self._label(position)))
        sequence_id = self._container["sequence_ids"].cast("I")[position]
        residues = self._entry("residues", "starts", sequence_id)
        return Protein(name, accession, description, spell(residues))

    def __iter__(self) -> Iterator[Protein]:
        return (self[position] for position in range(len(self)))

    @cached_property
    def _whole(self) -> Shard:
        return Shard.of(self._container)


def write_sequences(
    writer: ContainerWriter,
    blocks: Iterable[tuple[int, SequenceBlock]],
    spool: BinaryIO,
    notices: Notices,
    member_sizes: Sequence[int] | None = None,
) -> None:
    """Store (member from 0, block) pairs. Residues and labels stream; the index is in memory.

    A block with its own `members` bits ignores the member number, and then
    `member_sizes` must be given.
    """
    index = core.SequenceIndex(writer.file.fileno(), writer.file.tell())
    sizes: Counter[int] = Counter()
    residues = 0

    def unseen_residues() -> Iterator[bytes]:
        nonlocal residues
        for member, block in blocks:
            members = block.members or array("I", [1 << member]).tobytes() * len(block)
            sizes[member] += len(block)
            residues += len(block.residues)
            spool.write(block.labels)
            yield index.add(block.residues, block.lengths, block.labels, members)

    writer.add("residues", unseen_residues())
    spool.seek(0)
    writer.add("labels", iter(partial(spool.read, CHUNK_BYTES), b""))
    for section, data in index.arrays().items():
        writer.add(section, [data])
    writer.finish(
        kind="sequences",
        entries=sizes.total(),
        residues=residues,
        member_sizes=list(member_sizes or (sizes[m] for m in range(max(sizes, default=0) + 1))),
        repeated_names=index.repeated_names,
    )
    if index.repeated_names:
        notices.warn(
            f"{index.repeated_names:,} sequences repeat an earlier name (first: "
            f"{as_text(index.first_repeated_name)}). All are kept; their positions tell them apart."
        )
