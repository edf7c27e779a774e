"""A database of protein sequences, in which identical sequences are stored once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import BinaryIO, NamedTuple

from hmmhive.database.base import BaseDatabase, is_count
from hmmhive.database.container import ContainerWriter
from hmmhive.database.shards import Shard
from hmmhive.formats.hmmpgmd import MAX_MEMBERS as MAX_MEMBERS
from hmmhive.formats.labels import as_text, split_label
from hmmhive.formats.sequences import SequenceBlock, spell
from hmmhive.formats.source import CHUNK_BYTES
from hmmhive.native import core
from hmmhive.notices import Notices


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
        return Protein(name, accession, description, spell(self._codes(sequence_id)))

    def __iter__(self) -> Iterator[Protein]:
        return (self[position] for position in range(len(self)))

    def _codes(self, sequence_id: int) -> bytes:
        return core.unpack(self._entry("residues", "starts", sequence_id))

    def _is_consistent(self) -> bool:
        container = self._container
        distinct = len(container["copy_starts"].cast("I")) - 1
        by_entry = ("positions", "members", "sequence_ids")
        return (
            super()._is_consistent()
            and all(map(is_count, [container.manifest["residues"], *self.member_sizes]))
            and 1 <= len(self.member_sizes) <= MAX_MEMBERS
            and self._divides("residues", "starts", distinct)
            and all(len(container[section]) == 4 * len(self) for section in by_entry)
        )

    @cached_property
    def _whole(self) -> Shard:
        return Shard.of(self._container)


def write_sequences(
    writer: ContainerWriter,
    blocks: Iterable[SequenceBlock],
    member_sizes: Sequence[int],
    spool: BinaryIO,
    notices: Notices,
) -> None:
    """Residues and labels stream; the index is in memory. `member_sizes` is read at the end."""
    index = core.SequenceIndex(writer.file.fileno(), writer.file.tell())
    entries = residues = 0

    def unseen_residues() -> Iterator[bytes]:
        nonlocal entries, residues
        for block in blocks:
            entries += len(block)
            residues += len(block.residues)
            spool.write(block.labels)
            yield index.add(block.residues, block.lengths, block.labels, block.members)

    writer.add("residues", unseen_residues())
    spool.seek(0)
    writer.add("labels", iter(partial(spool.read, CHUNK_BYTES), b""))
    for section, data in index.arrays().items():
        writer.add(section, [data])
    writer.finish(
        kind="sequences",
        entries=entries,
        residues=residues,
        member_sizes=list(member_sizes),
        repeated_names=index.repeated_names,
    )
    if index.repeated_names:
        notices.warn(
            f"{index.repeated_names:,} sequences repeat an earlier name (first: "
            f"{as_text(index.first_repeated_name)}). All are kept; their positions tell them apart."
        )
